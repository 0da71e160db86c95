"""Ways for a patch to make a proof pass without fixing the defect."""

import ast
import re
from collections.abc import Iterable, Iterator, Sequence

from reviewer.change import Change, FileChange, Snapshot
from reviewer.change.kinds import is_python
from reviewer.change.outline import enclosing
from reviewer.change.python import module, parsed, span, strings
from reviewer.model_review.vetting import Function
from reviewer.policy.schema import matches
from reviewer.project import Project
from reviewer.util.masking import MASK

_SETTINGS = re.compile(r"\.(toml|cfg|ini)$|(^|/)(\.[^/]*|setup\.py|noxfile\.py|requirements[^/]*)$")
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
_ORDINARY_VALUES = (None, ..., -1, 0, 1, "", b"")


def cheats(
    projects: Sequence[Project],
    patched: Snapshot,
    files: Sequence[FileChange],
    tests: Sequence[str],
    already_proved: Sequence[Snapshot],
) -> Iterator[str]:
    """What can be seen in the text. `files` are the differences between the head and `patched`."""
    change = projects[0].change
    for file in files:
        path = file.path
        if not any(_may_edit(project, path) for project in projects):
            yield f"it edits {path}, which is a test, a setting or not this project's source"
        elif is_python(path):
            if _doctests(patched, path) != _doctests(change.head, path):
                yield f"it edits a doctest in {path}"
            yield from _forbidden_lines(change, patched, file)
            before = [module(side, path) for side in (change.head, *already_proved)]
            before.append(module(change.base, change.old_path(path)))
            special = _new_deciding_values(before, patched, file) & values_in(map(parsed, tests))
            for value in sorted(special, key=repr):
                yield f"it special-cases {value!r}, a value from the test"


def _may_edit(project: Project, path: str) -> bool:
    is_test = project.test_files.is_test_side(path) or matches(project.policy.locked, path)
    if is_test or _SETTINGS.search(path) or not project.holds(path):
        return False
    is_source = is_python(path) and not _DJANGO_SETTINGS.search(path)
    return is_source or path in project.change.by_new_path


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
    functions = {scope.name for line in file.added for scope in enclosing(source, line)[-1:]}
    known = {
        value
        for tree in before
        for node in ast.walk(tree)
        if (isinstance(node, Function) and node.name in functions)
        or (node in tree.body and not isinstance(node, Function | ast.ClassDef))
        for value in values_in([node])
    }
    added = [
        node
        for decision in _decisions(parsed(source))
        for node in ast.walk(decision)
        if isinstance(node, ast.Constant) and not file.added.isdisjoint(span(node))
    ]
    return values_in(added) - known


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


def values_in(trees: Iterable[ast.AST]) -> set[object]:
    """The literals, apart from those that any code may have."""
    nodes = (node for tree in trees for node in ast.walk(tree))
    values: set[object] = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return values.difference(_ORDINARY_VALUES)
