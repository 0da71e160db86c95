"""The files that `review init` writes, and what it tells the user to do next."""

import json
import os
import re
from importlib.resources import files

from jinja2 import Environment, StrictUndefined

from reviewer.errors import UsageError
from reviewer.github.init import source
from reviewer.github.init.checkout import Checkout
from reviewer.github.init.ruleset import ruleset
from reviewer.github.init.services import job_settings
from reviewer.languages import LANGUAGES
from reviewer.policy import load_policy
from reviewer.state import grants
from reviewer.util.files import write_all

_FOLDER = ".github/workflows"
_WORKFLOWS = ("demur.yml", "demur-gate.yml")
_PINS = {
    "checkout": "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1",
    "setup_python": "actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7.0.0",
}


def set_up(checkout: Checkout, action: str | None, install: str | None, sole: bool) -> list[str]:
    """Write what is not there yet. Returns the lines to print."""
    if action and not re.fullmatch(r"\./[\w./-]*|[\w-]+/[\w./-]+@[\w./-]+", action, re.ASCII):
        fix = "give --action OWNER/REPOSITORY@COMMIT, or ./FOLDER for a copy in this repository"
        raise UsageError(f"{action!r} is not a reference to an Action", fix)
    root, has_table = checkout.root, checkout.has_policy_table
    own = checkout.files.text(f"{_FOLDER}/demur.yml") or ""
    if "uses:" in own and "stage: facts" not in own:
        # Beside the one-job workflow, the gate would wait for a review that never comes.
        return [
            "kept  demur.yml: Demur is set up here already, as one job.",
            f"For the sign-off gate, delete {_FOLDER}/demur.yml and run this again.",
        ]
    found = action or source.find_action(root)
    granted = grants.load(root)
    services, notes = job_settings(granted)
    guess = LANGUAGES[0].installation(checkout.files)
    command = (install or "").strip() or guess.command
    reference = found or f"./{source.COPY}"
    pythons = [*([] if install else guess.other_versions), guess.version]
    values = {"install": command, "python": json.dumps("\n".join(pythons)), "services": services}
    keys = {"env": list(granted.variables), "sole_maintainer": sole}

    # A `.review.toml` would hide the table.
    lines = ["kept  [tool.review] in pyproject.toml (it is the policy)"] if has_table else []
    planned = {} if has_table else {".review.toml": _policy(keys)}
    planned |= {f"{_FOLDER}/{name}": _workflow(name, reference, values) for name in _WORKFLOWS}
    is_new = any(f"{_FOLDER}/{name}" not in checkout.files for name in _WORKFLOWS)
    new = {p: text.encode() for p, text in planned.items() if not os.path.lexists(root / p)}
    lines += [f"wrote {path}" if path in new else f"kept  {path} (it exists)" for path in planned]
    if not found and is_new and not os.path.lexists(root / source.COPY):
        new |= source.action_files()
        lines.append(f"copied Demur to {source.COPY}")
        notes.append(
            "this Demur was not installed from GitHub, so the workflows use a copy of it."
            " With --action OWNER/REPOSITORY@COMMIT they need none."
        )
    if has_table or ".review.toml" in checkout.files:
        notes += _unset_keys(checkout, granted, sole)
    rules = json.dumps(ruleset(sole_maintainer=sole or is_sole_maintainer(checkout)))
    try:
        write_all({root / path: data for path, data in new.items()})
    except OSError as error:
        fix = "move what is in the way, or check the folder's permissions and free space"
        raise UsageError(str(error), fix) from None
    return [*lines, "", _render("next-steps.j2", notes=notes, ruleset=rules).rstrip()]


def is_sole_maintainer(checkout: Checkout) -> bool:
    return load_policy(checkout.files.text).github.sole_maintainer


def _unset_keys(checkout: Checkout, granted: grants.Grants, sole: bool) -> list[str]:
    policy = load_policy(checkout.files.text)
    lacking = [name for name in granted.variables if name not in policy.tests.env]
    notes = [f"add {', '.join(lacking)} to tests.env in your policy."] if lacking else []
    if sole and not policy.github.sole_maintainer:
        notes.append("set github.sole_maintainer = true in your policy.")
    return notes


def _workflow(name: str, action: str, values: dict[str, str]) -> str:
    is_local = action.startswith("./")
    if is_local:
        action += " # zizmor: ignore[self-repository] actionlint does not know the $/ form"
    return _render(f"{name}.j2", action=action, is_local=is_local, **values, **_PINS)


def _render(name: str, **values: object) -> str:
    # Workflows use ${{ }} themselves.
    environment = Environment(
        variable_start_string="<<",
        variable_end_string=">>",
        undefined=StrictUndefined,
        keep_trailing_newline=True,
        trim_blocks=True,
    )
    template = (files("reviewer.github.init") / "templates" / name).read_text("utf-8")
    return environment.from_string(template).render(values)


def _policy(keys: dict[str, object]) -> str:
    """Every default, commented out, except the `keys` that have a value."""
    defaults = (files("reviewer.policies") / "default.toml").read_text("utf-8")
    header = (
        "# Demur's policy. Each key is shown with its default; remove the # to set one.\n"
        "# It is read from the target branch, so a pull request cannot loosen its own review.\n"
        "# Paths are matched as in `.gitignore`.\n\n"
    )
    text = re.sub(r"^(?=[^\[\n#])", "# ", defaults.split("\n\n", 1)[1], flags=re.MULTILINE)
    for key, value in keys.items():
        if value:
            line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
            text = re.sub(rf"^# {key} = \S+", line, text, count=1, flags=re.MULTILINE)
    return header + text
