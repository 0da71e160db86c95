"""Codex, with none of its own tools, settings, instructions, skills or hooks."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from reviewer.change.settings import table
from reviewer.errors import StepError
from reviewer.models.agents.program import Program, events_in, not_isolated, read_settings
from reviewer.models.protocol import Json, Request, Tokens, Turn

_FEATURES_OFF = (
    *("shell_tool", "unified_exec", "view_image", "image_generation", "sleep_tool", "tool_suggest"),
    *("multi_agent", "apps", "plugins", "hooks", "goals", "memories", "shell_snapshot"),
    "unbounded_connection_retries",
)
_SETTINGS = {
    "project_doc_max_bytes": 0,
    "web_search": "disabled",
    "approval_policy": "never",
    "skills.include_instructions": False,
    "include_permissions_instructions": False,
    "include_environment_context": False,
    "tools.experimental_request_user_input.enabled": False,
}
# A model's entry in Codex's catalogue gives it further tools, which no flag takes away.
_NO_CATALOGUE_TOOLS: Json = {
    "tool_mode": None,
    "multi_agent_version": None,
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_SIGN_IN = ("model_provider", "openai_base_url", "chatgpt_base_url", "cli_auth_credentials_store")
_HARMLESS_ITEMS = ("agent_message", "reasoning", "mcp_tool_call", "todo_list", "error")
# Codex attaches the user's skill NAME wherever a prompt has `$NAME`, and no setting stops it.
# So a word joiner, which is invisible, goes after the `$`, and is taken out of the answer.
_SKILL_MENTION = re.compile(r"\$(?=[\w:-])")
_ESCAPED_MENTION = re.compile(r"\$(\u2060|\\u2060)")


def ask(
    program: Program, model: str, request: Request, text: str, tool_server: Sequence[str]
) -> Turn:
    _refuse_personal_instructions()
    settings: Json = {
        **_SETTINGS,
        **_provider_settings(),
        "model_instructions_file": program.file("system.md", request.system),
        "model_catalog_json": program.file("catalogue.json", _catalogue(program, model)),
    }
    if request.effort:
        settings["model_reasoning_effort"] = request.effort
    if request.tools:
        server = {"command": tool_server[0], "args": tool_server[1:], "required": True}
        server["tool_timeout_sec"] = int(program.seconds) + 1
        settings |= {f"mcp_servers.demur.{key}": value for key, value in server.items()}
    arguments = [
        *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--model", model),
        *("--ignore-user-config", "--ignore-rules", "--sandbox", "read-only"),
        *("--output-schema", program.file("schema.json", json.dumps(request.reply_schema))),
        *(f"--disable={feature}" for feature in _FEATURES_OFF),
        *(f"--config={k}={json.dumps(v, ensure_ascii=False)}" for k, v in settings.items()),
        "-",
    ]
    output, ending = program.run(arguments, _SKILL_MENTION.sub("$\N{WORD JOINER}", text), {})
    turn = _turn(program, events_in(output), ending)
    return turn.replace(text=_ESCAPED_MENTION.sub("$", turn.text))


def _turn(program: Program, events: list[Json], ending: str) -> Turn:
    items = [event["item"] for event in events if "item" in event]
    for item in items:
        if item["type"] not in _HARMLESS_ITEMS:
            raise not_isolated("Codex", item["type"])
    last = events[-1] if events else {}
    if last.get("type") != "turn.completed":
        raise program.failure(last.get("error", {}).get("message") or ending)
    usage = last["usage"]
    tokens = Tokens(
        input=usage["input_tokens"],
        cache_read=usage.get("cached_input_tokens", 0),
        output=usage["output_tokens"],
    )
    texts = [item["text"] for item in items if item["type"] == "agent_message"]
    return Turn(text=texts[-1] if texts else "", calls=(), stop="done", tokens=tokens)


def _catalogue(program: Program, model: str) -> str:
    output, ending = program.run(["debug", "models", "--bundled"], "", {})
    try:
        entries = {entry["slug"]: entry for entry in json.loads(output)["models"]}
    except (ValueError, LookupError):
        raise program.failure(ending) from None
    if model not in entries:
        raise StepError(f"Codex has no model {model}", f"one of {', '.join(entries)}")
    return json.dumps({"models": [entries[model] | _NO_CATALOGUE_TOOLS]})


def _home() -> Path:
    return Path(os.environ.get("CODEX_HOME") or Path.home() / ".codex")


def _provider_settings() -> Json:
    """Where the user's Codex sends its requests, which `--ignore-user-config` would leave out."""
    config = read_settings(_home() / "config.toml")
    config = config | table(config, "profiles", str(config.get("profile")))
    kept = {key: config[key] for key in _SIGN_IN if key in config}
    provider = f"model_providers.{kept.get('model_provider')}"
    for key, value in table(config, *provider.split(".", 1)).items():
        inner = value if isinstance(value, dict) else {"": value}
        kept |= {f"{provider}.{key}.{name}".rstrip("."): text for name, text in inner.items()}
    return kept


def _refuse_personal_instructions() -> None:
    """Codex always sends these files, and its login is in the same folder."""
    for file in (_home() / "AGENTS.override.md", _home() / "AGENTS.md"):
        if file.is_file() and file.stat().st_size:
            raise StepError(
                f"Codex would show {file} to the reviewer, and cannot be told not to",
                "set CODEX_HOME to an empty folder, and run `codex login` once with it",
            )
