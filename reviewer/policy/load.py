"""Reading a policy on top of its preset."""

import difflib
import tomllib
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path
from typing import Any, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from reviewer.errors import UsageError
from reviewer.policy.schema import Policy
from reviewer.util.text import decode

PRESETS = ("default", "strict", "advisory")

Toml = dict[str, Any]


def load_policy(
    read: Callable[[str], str | None] = lambda path: None, choice: str | Path | None = None
) -> Policy:
    """The policy of the tree that `read` reads, unless `choice` names a file.

    A `choice` that names a preset replaces the preset and keeps the repository's own keys.
    """
    if choice is None or choice in PRESETS:
        origin, own = _find(read)
        if choice:
            own = {**own, "preset": choice}
    else:
        origin, own = str(choice), _from_file(Path(choice))
    # A byte that is not UTF-8 is harmless in a comment or a rule, but changes a path or a name.
    if "\ufffd" in str({key: value for key, value in own.items() if key != "rules"}):
        raise UsageError(f"{origin} is not UTF-8 text", "save it as UTF-8")
    preset = own.get("preset")
    defaults = _merge(_preset("default"), _preset(preset) if preset in PRESETS else {})
    try:
        return Policy.model_validate(_merge(defaults, own))
    except ValidationError as error:
        problems = "; ".join(_explain(problem) for problem in error.errors())
        fix = "correct it there; a repository's policy is read from the tip of --base"
        raise UsageError(f"bad policy in {origin}: {problems}", fix) from None


def _find(read: Callable[[str], str | None]) -> tuple[str, Toml]:
    if (text := read(".review.toml")) is not None:
        return ".review.toml", _parse(".review.toml", text)
    text = read("pyproject.toml") or ""
    return "pyproject.toml", _parse("pyproject.toml", text) if "review" in text else {}


def _from_file(path: Path) -> Toml:
    try:
        return _parse(str(path), decode(path.read_bytes()))
    except OSError as error:
        fix = f"give --policy a TOML file, or one of {', '.join(PRESETS)}"
        raise UsageError(f"cannot read the policy {path}: {error.strerror}", fix) from None


def _parse(name: str, text: str) -> Toml:
    if "\0" in text:  # UTF-16
        raise UsageError(f"{name} is not UTF-8 text", "save it as UTF-8")
    try:
        document = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        fix = "correct that line, and save the file as UTF-8"
        raise UsageError(f"{name} is not valid TOML: {error}", fix) from None
    if Path(name).name == "pyproject.toml" or document.keys() == {"tool"}:
        return dict(document.get("tool", {}).get("review", {}))
    return document


def _preset(name: str) -> Toml:
    return tomllib.loads((files("reviewer.policies") / f"{name}.toml").read_text("utf-8"))


def _merge(defaults: Toml, overrides: Toml) -> Toml:
    merged = dict(defaults)
    for key, value in overrides.items():
        nested = isinstance(value, dict) and isinstance(defaults.get(key), dict)
        merged[key] = _merge(defaults[key], value) if nested else value
    return merged


def _explain(problem: ErrorDetails) -> str:
    key = ".".join(part for part in problem["loc"] if isinstance(part, str))
    if problem["type"] == "extra_forbidden":
        return f"unknown key {key!r} (the nearest known key is {_nearest(key)!r})"
    message = problem["msg"].removeprefix("Value error, ").replace("a valid tuple", "a list")
    return f"{key}: {message}" if key else message


def _nearest(key: str) -> str:
    known = _keys(Policy)
    # A key that is spelled right but is in the wrong table is the likeliest match.
    misplaced = [name for name in known if name.split(".")[-1] == key.split(".")[-1]]
    return difflib.get_close_matches(key, misplaced or known, n=1, cutoff=0)[0]


def _keys(table: type[BaseModel]) -> list[str]:
    keys = []
    for name, field in table.model_fields.items():
        keys.append(name)
        for inner in (field.annotation, *get_args(field.annotation)):
            if isinstance(inner, type) and issubclass(inner, BaseModel):
                keys += [f"{name}.{key}" for key in _keys(inner)]
    return keys
