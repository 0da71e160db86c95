"""Where the functions, classes and docstrings of a Python file are."""

import ast
from functools import lru_cache
from typing import NamedTuple

from reviewer.change.syntax import parse


class Scope(NamedTuple):
    name: str
    lines: range
    """From the first decorator to the last line."""
    header: range
    docstring: range
    is_class: bool


def _docstring(node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef) -> range:
    if ast.get_docstring(node) is None:
        return range(0)
    return range(node.body[0].lineno, (node.body[0].end_lineno or 0) + 1)


@lru_cache(maxsize=32)
def outline(source: str) -> tuple[Scope, ...]:
    """The module itself, then each definition, outer before inner."""
    if (module := parse(source)) is None:
        return ()
    scopes = [Scope("<module>", range(0), range(0), _docstring(module), False)]
    for node in ast.walk(module):
        if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            lines = range(first, (node.end_lineno or first) + 1)
            header = range(node.lineno, max(node.body[0].lineno, node.lineno + 1))
            is_class = isinstance(node, ast.ClassDef)
            scopes.append(Scope(node.name, lines, header, _docstring(node), is_class))
    return tuple(scopes)


def enclosing(source: str, line: int) -> list[Scope]:
    """The definitions around a line, outermost first."""
    return [scope for scope in outline(source) if line in scope.lines]
