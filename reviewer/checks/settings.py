"""The lint and type settings, which come from the tip of `--base` whatever the change says."""

import posixpath
import re
from contextlib import suppress
from importlib.util import decode_source

from reviewer.change import Change, Snapshot
from reviewer.change.kinds import is_python
from reviewer.execution import Tree, Workspace

_RUFF_FILES = (".ruff.toml", "ruff.toml")
_MYPY_SECTIONS = {
    "mypy.ini": "",
    ".mypy.ini": "",
    "pyproject.toml": r"^\s*\[+\s*tool\.mypy\b",
    "setup.cfg": r"^\[mypy\]",
}
_RUFF_SECTION = re.compile(r"^\s*\[+\s*tool\.ruff\b", re.MULTILINE)
_SELECT = re.compile(r"^[\w. -]*select\s*=\s*\[((?:#.*|[^\]#])*)\]", re.MULTILINE)
_REQUIRES = re.compile(r"""^requires-python *= *(["'])[\d.,<>=!~* ]+\1""", re.MULTILINE)
_EXTEND = re.compile(r"""^\s*extend\s*=\s*["'](.+?)["']""", re.MULTILINE)


def _settings_files(tip: Snapshot, *others: Snapshot) -> set[str]:
    names = {*_RUFF_FILES, *_MYPY_SECTIONS}
    paths = {p for side in (tip, *others) for p in side.entries if posixpath.basename(p) in names}
    unread = list(paths)
    while unread:
        path = unread.pop()
        for target in _EXTEND.findall(tip.text(path) or ""):
            extended = posixpath.normpath(posixpath.join(posixpath.dirname(path), target))
            if extended not in paths:
                paths.add(extended)
                unread.append(extended)
    return paths


def judged(change: Change, side: Snapshot) -> Snapshot:
    """A side with the trusted settings, and its changed sources in UTF-8, all that ruff reads."""
    recoded = {}
    for path in filter(is_python, change.by_old_path.keys() | change.by_new_path.keys()):
        data = side.read(path) or b""
        if data.decode(errors="ignore").encode() != data:
            with suppress(SyntaxError, ValueError, LookupError):
                recoded[path] = re.sub(
                    r"coding[:=]\s*[\w.-]+", "coding: utf-8", decode_source(data), count=1
                ).encode()
    settings = _settings_files(change.tip, side)
    for path in settings & change.by_new_path.keys():
        # The oldest Python that is supported is a fact about the code, from which ruff infers.
        if (now := _REQUIRES.search(change.head.text(path) or "")) and path in change.tip:
            before = change.tip.text(path) or ""
            recoded[path] = _REQUIRES.sub(now[0], before, count=1).encode()
    return side.taking(change.tip, settings.__contains__).with_files(recoded)


def judged_tree(workspace: Workspace, side: Snapshot) -> Tree:
    """One tree for each side serves the tools that write nothing in it."""
    return workspace.once(
        ("judged", side.id), lambda: workspace.tree(judged(workspace.change, side))
    )


def _upwards(folder: str) -> list[str]:
    parts = [] if folder in ("", ".") else folder.split("/")
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def configures_ruff(tip: Snapshot, folder: str) -> bool:
    for above in _upwards(folder):
        if any(posixpath.join(above, name) in tip for name in _RUFF_FILES):
            return True
        if _RUFF_SECTION.search(tip.text(posixpath.join(above, "pyproject.toml")) or ""):
            return True
    return False


def selected_rules(tip: Snapshot) -> set[str]:
    """The codes and prefixes that any of the ruff settings select."""
    lists = (
        found for path in _settings_files(tip) for found in _SELECT.findall(tip.text(path) or "")
    )
    return {code for found in lists for code in re.findall(r"""["']([\w-]+)["']""", found)}


def mypy_settings(tip: Snapshot, folder: str) -> str | None:
    """The file that configures mypy for a project."""
    for above in _upwards(folder):
        for name, section in _MYPY_SECTIONS.items():
            path = posixpath.join(above, name)
            if path in tip and re.search(section, tip.text(path) or "", re.MULTILINE):
                return path
    return None
