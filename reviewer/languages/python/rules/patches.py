"""Ways for a patch to make a proof pass without fixing the defect."""

import ast
import re
from collections.abc import Iterator, Sequence

from reviewer.change import Change, FileChange, Snapshot
from reviewer.languages.python.nodes import Function, module, parsed, span, strings, touching
from reviewer.languages.python.rules.special_cases import values_in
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


def cheats(
    change: Change,
    patched: Snapshot,
    file: FileChange,
    tests: Sequence[str],
    already_proved: Sequence[Snapshot],
) -> Iterator[str]:
    """What can be seen in the text of one file that a patch edits."""
    path = file.path
    if _DJANGO_SETTINGS.search(path) and path not in change.by_new_path:
        yield f"it edits {path}, which is a test, a setting or not this project's source"
    if _doctests(patched, path) != _doctests(change.head, path):
        yield f"it edits a doctest in {path}"
    yield from _forbidden_lines(change, patched, file)
    before = [module(side, path) for side in (change.head, *already_proved)]
    before.append(module(change.base, change.old_path(path)))
    tested = {value for test in tests for value in values_in(parsed(test))}
    for value in sorted(_new_deciding_values(before, patched, file) & tested, key=repr):
        yield f"it special-cases {value!r}, a value from the test"


def _doctests(snapshot: Snapshot, path: str) -> set[str]:
    return {text for text in strings(module(snapshot, path)) if ">>> " in text}


def _forbidden_lines(change: Change, patched: Snapshot, file: FileChange) -> Iterator[str]:
    before = change.head.text(file.path), change.base.text(change.old_path(file.path) or "")
    for what, pattern in _FORBIDDEN.items():
        # Putting back what the base had is allowed.
        allowed = max(len(pattern.findall(text or "")) for text in before)
        if len(pattern.findall(patched.text(file.path) or "")) > allowed:
            yield f"it {what}"


def _new_deciding_values(
    before: Sequence[ast.Module], patched: Snapshot, file: FileChange
) -> set[object]:
    """The values that the patch branches on, looks up or returns, and the code did not have."""
    source = patched.text(file.path) or ""
    functions = {n.name for n in touching(parsed(source), file.added) if isinstance(n, Function)}
    known = {
        value
        for tree in before
        for node in ast.walk(tree)
        if (isinstance(node, Function) and node.name in functions)
        or (node in tree.body and not isinstance(node, Function | ast.ClassDef))
        for value in values_in(node)
    }
    added = [
        node
        for decision in _decisions(parsed(source))
        for node in ast.walk(decision)
        if isinstance(node, ast.Constant) and not file.added.isdisjoint(span(node))
    ]
    return {value for node in added for value in values_in(node)} - known


def _decisions(tree: ast.AST) -> Iterator[ast.AST]:
    for node in ast.walk(tree):
        match node:
            case ast.Compare() | ast.MatchValue() | ast.Return(value=ast.Constant()):
                yield node
            case ast.If(test=condition) | ast.IfExp(test=condition):
                yield condition
            case ast.Dict(keys=keys):
                # Text keys are usually the names of fields.
                yield from (key for key in keys if key and not strings(key))
