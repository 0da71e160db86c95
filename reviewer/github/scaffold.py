"""The files that `review init` writes, and the settings that it asks for."""

import json
import re
from importlib.resources import files
from pathlib import Path

from jinja2 import Environment, StrictUndefined

from reviewer.errors import UsageError
from reviewer.github.project import Project
from reviewer.github.status import CONTEXT, SIDE_CONTEXT

UNFILLED = "FILL_IN/FILL_IN@" + "0" * 40
"""Stands for the Action until the user names it. No commit has this id, so it can run nothing."""

_WORKFLOWS = ("facts", "review", "gate", "signal")
_ACTIONS_APP = 15368


def plan_files(project: Project, action: str | None, install: str | None) -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    action = action or UNFILLED
    if not re.fullmatch(r"\./[\w./-]*|[\w-]+/[\w./-]+@[\w./-]+", action, re.ASCII):
        fix = "give --action OWNER/REPOSITORY@COMMIT, or ./FOLDER for a copy in this repository"
        raise UsageError(f"{action!r} is not a reference to an Action", fix)
    install = (install or "").strip() or project.install_command
    # A `.review.toml` would hide the table.
    planned = {} if project.has_policy_table else {".review.toml": _policy()}
    if action.startswith("./"):
        action += " # zizmor: ignore[self-repository] actionlint does not know the $/ form"
    for name in _WORKFLOWS:
        text = _render(f"{name}.yml.j2", action=action, install=install, python=project.python)
        planned[f".github/workflows/demur-{name}.yml"] = text
    return planned


def create(root: Path, path: str, text: str) -> bool:
    """Write a new file. False if something is there already, be it a dangling link."""
    file = root / path
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        if file.is_symlink() or file.exists():
            return False
        with file.open("x", encoding="utf-8", newline="\n") as stream:
            stream.write(text)
    except OSError as error:
        fix = "move what is in the way, or check the folder's permissions"
        raise UsageError(f"cannot write {file}: {error.strerror}", fix) from None
    return True


def instructions(action: str | None) -> str:
    approval = {
        "required_approving_review_count": 1,
        "dismiss_stale_reviews_on_push": True,
        "require_last_push_approval": True,
        "require_code_owner_review": True,
        "required_review_thread_resolution": False,
    }
    check = {
        "required_status_checks": [{"context": CONTEXT, "integration_id": _ACTIONS_APP}],
        "strict_required_status_checks_policy": False,
    }
    ruleset = {
        "name": "A person signs off",
        "target": "branch",
        "enforcement": "active",
        "bypass_actors": [],
        "conditions": {"ref_name": {"include": ["~DEFAULT_BRANCH"], "exclude": []}},
        "rules": [
            {"type": "pull_request", "parameters": approval},
            {"type": "required_status_checks", "parameters": check},
            {"type": "non_fast_forward"},
            {"type": "deletion"},
        ],
    }
    return _render(
        "settings.j2",
        unfilled="" if action else UNFILLED,
        ruleset=json.dumps(ruleset, indent=2),
        side_context=SIDE_CONTEXT,
    )


def _render(name: str, **values: str) -> str:
    # Workflows use ${{ }} themselves.
    environment = Environment(
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    template = (files("reviewer.github") / "templates" / name).read_text("utf-8")
    return environment.from_string(template).render(values)


def _policy() -> str:
    """Every default, commented out, so that the file changes nothing until it is edited."""
    defaults = (files("reviewer.policies") / "default.toml").read_text("utf-8")
    keys = defaults.split("\n\n", 1)[1]
    header = (
        "# Demur's policy. Each key is shown with its default; remove the # to set one.\n"
        "# It is read from the target branch, so a pull request cannot loosen its own review.\n"
        "# Paths are matched as in `.gitignore`.\n\n"
    )
    return header + re.sub(r"^(?=[^\[\n#])", "# ", keys, flags=re.MULTILINE)
