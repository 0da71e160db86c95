"""Tools' settings, read from TOML and INI files, and the ways in which they get looser."""

import configparser
import json
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress

from reviewer.change import Snapshot

Values = dict[str, tuple[str, ...]]

_TOOLS = ("ruff", "mypy", "coverage", "pytest", "pyright", "flake8", "pylint", "bandit")
_SHARED = ("pyproject.toml", "setup.cfg", "tox.ini")
_OWN = re.compile(
    r"\.?(ruff|mypy|coverage|pytest|pyright|flake8|pylint|bandit)(rc|config)?(\.\w+)?"
)
_EXEMPTS = re.compile(r"ignore|exclude|omit|disable|skip|norecurse|(?<!dis)allow|deselect")
_DEMANDS = re.compile(
    r"select|enable|strict|disallow|warn_|check_|^no_|branch|^(source|files|include|testpaths)$"
)
_SELECTION = re.compile(r"-[kmp]$|--(deselect|ignore|co$|collect-only|no-cov|lf$)")


def section(snapshot: Snapshot, path: str, tool: str) -> Values:
    """One tool's settings in one file, by dotted key. Every value is a tuple of words."""
    name = posixpath.basename(path)
    own = _OWN.fullmatch(name)
    if name not in _SHARED and not (own and own[1] == tool and own[3] != ".py"):
        return {}
    values = dict(_flatten("", _load(name, snapshot.text(path) or "")))
    if own:
        return values
    return {k: v for k, v in values.items() if re.match(rf"(tool[.:])?{tool}\b", k)}


def _load(name: str, text: str) -> object:
    with suppress(ValueError, configparser.Error):
        if name.endswith((".toml", ".json")):
            return tomllib.loads(text) if name.endswith(".toml") else json.loads(text)
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        return {title: dict(parser[title]) for title in parser.sections()}
    return {"unreadable": text}


def _flatten(key: str, value: object) -> Iterator[tuple[str, tuple[str, ...]]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _flatten(f"{key}.{name}" if key else name, inner)
    elif isinstance(value, list) and any(isinstance(item, dict) for item in value):
        for index, item in enumerate(value):
            name = item.get("module", index) if isinstance(item, dict) else index
            yield from _flatten(f"{key}[{name}]", item)
    else:
        text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
        yield key, tuple(text.replace(",", " ").split())


def relaxations(base: Snapshot, head: Snapshot, path: str) -> list[str]:
    found = []
    for tool in _TOOLS:
        old, new = section(base, path, tool), section(head, path, tool)
        for key in sorted(old.keys() | new.keys()):
            if how := _relaxed(key, old.get(key, ()), new.get(key, ())):
                found.append(f"{key.removeprefix('tool.')} {how}")
    return found


def _relaxed(key: str, old: tuple[str, ...], new: tuple[str, ...]) -> str | None:
    key = key.replace("-", "_")
    name = "ignore" if "per_file_ignores" in key else key.rpartition(".")[2]
    gained = " ".join(word for word in new if word not in old)
    lost = " ".join(word for word in old if word not in new)
    if name == "addopts":
        gates = [re.search(r"--cov-fail-under[= ]([\d.]+)", " ".join(side)) for side in (old, new)]
        before, after = (_number([gate[1]] if gate else []) for gate in gates)
        if after < before:
            return f"lowers the coverage gate from {before:g} to {after:g}"
        return f"gains {gained}" if any(map(_SELECTION.match, gained.split())) else None
    if name == "fail_under":
        before, after = _number(old), _number(new)
        return f"falls from {before:g} to {after:g}" if after < before else None
    if name.startswith("max_") or name == "line_length":
        return f"rises from {lost} to {gained}" if 0 < _number(old) < _number(new) else None
    if name in ("follow_imports", "typeCheckingMode"):
        return f"is now {gained}" if gained in ("skip", "silent", "off", "basic") else None
    if name == "filterwarnings":
        return (
            f"gains {gained}" if "ignore" in gained else "loses error" if lost == "error" else None
        )
    if _EXEMPTS.search(name) and not name.startswith(("warn_", "skip_covered", "skip_empty")):
        return f"gains {gained}" if gained and gained.lower() != "false" else None
    if _DEMANDS.search(name):
        if gained.lower() == "false" or lost.lower() == "true":
            return "is turned off"
        return f"loses {lost}" if lost and lost.lower() != "false" and "ALL" not in new else None
    return None


def _number(words: tuple[str, ...] | list[str]) -> float:
    try:
        return float(words[0])
    except (IndexError, ValueError):
        return 0
