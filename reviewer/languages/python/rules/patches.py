"""Ways for a patch to make a proof pass without fixing the defect."""

import re
from collections.abc import Iterator

from reviewer.change import Change, FileChange, Snapshot
from reviewer.languages.python.nodes import module, strings
from reviewer.util.masking import MASK

_DJANGO_SETTINGS = re.compile(r"(^|/)settings(\.py$|/)")
_FORBIDDEN = {
    "looks at whether a test is running": re.compile(
        r"pytest|unittest|demur|_getframe|currentframe|\b(inspect|traceback)\.\w*stack|builtins",
        re.IGNORECASE,
    ),
    "silences a lint or type rule": re.compile(r"#\s*(noqa|nosec|type:\s*ignore|mypy:|ruff:)"),
    "changes how results compare": re.compile(r"\bdef __eq__\b"),
    "writes a masked value into the source": re.compile(re.escape(MASK)),
}


def cheats(change: Change, patched: Snapshot, file: FileChange) -> Iterator[str]:
    """What can be seen in the text of one file that a patch edits."""
    path = file.path
    if _DJANGO_SETTINGS.search(path) and path not in change.by_new_path:
        yield f"it edits {path}, which is a test, a setting or not this project's source"
    if _doctests(patched, path) != _doctests(change.head, path):
        yield f"it edits a doctest in {path}"
    yield from _forbidden_lines(change, patched, file)


def _doctests(snapshot: Snapshot, path: str) -> set[str]:
    return {text for text in strings(module(snapshot, path)) if ">>> " in text}


def _forbidden_lines(change: Change, patched: Snapshot, file: FileChange) -> Iterator[str]:
    before = change.head.text(file.path), change.base.text(change.old_path(file.path) or "")
    for what, pattern in _FORBIDDEN.items():
        # Putting back what the base had is allowed.
        allowed = max(len(pattern.findall(text or "")) for text in before)
        if len(pattern.findall(patched.text(file.path) or "")) > allowed:
            yield f"it {what}"
