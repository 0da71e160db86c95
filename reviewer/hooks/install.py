"""Adding the hooks to an agent's settings in a project."""

import json
import re
import shlex
import shutil
import sys
from pathlib import Path

from reviewer.change.store import checkout_of
from reviewer.change.text import user_text
from reviewer.errors import UsageError
from reviewer.hooks.agents import AGENTS, Agent, Json
from reviewer.util.files import write_whole

# An agent that times a hook out says little or nothing. So its limit is set above the largest
# hook.seconds that a policy allows, and our own deadline, which we report, comes first.
TIMEOUT_SECONDS = 3600


def install_hooks(repo: Path, agent_name: str) -> str:
    """Add the hooks that are missing, keep everything else, and return what to tell the user."""
    agent = AGENTS[agent_name]
    file = checkout_of(repo) / agent.settings_file
    settings = _read(file)
    program = _program()
    merged = with_hooks(agent, settings, program)
    off = "\nNo hook runs until you remove disableAllHooks from the file."
    warning = off if settings.get("disableAllHooks") else ""
    if merged == settings:
        return f"kept  {agent.settings_file} (it has Demur's hooks){warning}"
    text = json.dumps(merged, indent=2, ensure_ascii=False) + "\n"
    write_whole(file, text.encode(errors="backslashreplace"))  # half an emoji stays an escape
    lines = [f"wrote {agent.settings_file} (hooks for {', '.join(agent.events)}){warning}"]
    if program != "review":
        lines.append(
            f"They call {program}. To share the file, install Demur with pipx"
            " and shorten that to `review`."
        )
    lines += [agent.after_install, "Run `review doctor` once, to see that Demur can run the tests."]
    return "\n".join(lines)


def with_hooks(agent: Agent, settings: Json, program: str = "review") -> Json:
    hooks = dict(settings.get("hooks", {}))
    for event, kind in agent.events.items():
        entries = hooks.get(event, [])
        # A command that is there already stays as it is, with any options that the user added.
        if not re.search(rf"review\W* hook\b[^\"]* {agent.name}\b", json.dumps(entries)):
            command = f"{program} hook {agent.name}"
            hooks[event] = [*entries, agent.settings_entry(kind, command, TIMEOUT_SECONDS)]
    return {**agent.empty_settings(), **settings, "hooks": hooks}


def _read(file: Path) -> Json:
    text = user_text(file.read_bytes(), file) if file.exists() else ""
    fix = "correct it (comments are not supported), or add the hooks as docs/agents.md shows"
    try:
        settings = json.loads(text.strip() or "{}")
    except json.JSONDecodeError as error:
        raise UsageError(f"{file} is not valid JSON: {error}", fix) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    events = {event for agent in AGENTS.values() for event in agent.events}
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(e, []), list) for e in events):
        raise UsageError(f'{file} must be an object whose "hooks" maps events to lists', fix)
    return dict(settings)


def _program() -> str:
    """The plain name suits a file that a team shares, but the agent's shell must find it."""
    found = shutil.which("review")
    # A virtual environment that is active now may not be when the agent is started.
    if found and not (Path(found).parent.parent / "pyvenv.cfg").exists():
        return "review"
    return shlex.quote(found or str(Path(sys.executable).with_name("review")))
