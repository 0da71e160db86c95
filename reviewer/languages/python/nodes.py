"""Parsing Python, also where it is newer than Demur's own, and reading its syntax tree."""

import ast
import json
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from threading import Lock
from typing import Any

from reviewer.change import Snapshot
from reviewer.syntax import Splice

Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef

_SCRIPT = Path(__file__).parent / "plugins" / "syntax_tree.py"
_UNPARSABLE = (SyntaxError, ValueError, RecursionError, MemoryError)

_parsing = Lock()
_newer: dict[tuple[int, ...], Path] = {}


@lru_cache(maxsize=32)
def parsed(source: str) -> ast.Module:
    """Empty for source that does not parse, which the linter and the suite report."""
    return parse(source) or ast.Module([], [])


def module(snapshot: Snapshot, path: str | None) -> ast.Module:
    return parsed(snapshot.text(path) or "" if path and path.endswith(".py") else "")


def span(node: ast.stmt | ast.expr) -> range:
    """A node's lines, decorators included."""
    first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
    return range(first, (node.end_lineno or first) + 1)


def definitions(node: ast.AST, scope: str = "") -> Iterator[tuple[str, Definition]]:
    """Every class and function with its dotted name, outer before inner."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Definition):
            yield scope + child.name, child
            yield from definitions(child, f"{scope}{child.name}.")
        elif not isinstance(child, ast.expr):
            yield from definitions(child, scope)


def touching(node: ast.AST, lines: frozenset[int]) -> Iterator[ast.stmt | ast.expr]:
    """Every statement and expression that has one of these lines, outer before inner."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.stmt | ast.expr):
            if lines.isdisjoint(span(child)):
                continue
            yield child
        yield from touching(child, lines)


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for `a.b(1).c[2]`."""
    match node:
        case ast.Name(name):
            return name
        case ast.Call(ast.Name("__import__") | ast.Attribute(_, "import_module"), [first, *_]):
            return str(first.value) if isinstance(first, ast.Constant) else ""
        case ast.Attribute(value, name):
            return f"{dotted(value)}.{name}"
        case ast.Call(value) | ast.Subscript(value) | ast.Await(value):
            return dotted(value)
    return ""


def last_name(node: ast.AST | None) -> str:
    return dotted(node).rpartition(".")[2]


def imported(tree: ast.AST) -> dict[str, str]:
    """What each imported name stands for."""
    names = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                names[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            names |= {a.asname or a.name: f"{node.module or ''}.{a.name}" for a in node.names}
    return names


def resolved(node: ast.AST, imports: dict[str, str]) -> str:
    """A dotted name with its import alias undone."""
    top, dot, rest = dotted(node).partition(".")
    return imports.get(top, top) + dot + rest


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def strings(node: ast.AST) -> set[str]:
    constants = (part.value for part in ast.walk(node) if isinstance(part, ast.Constant))
    return {value for value in constants if isinstance(value, str)}


def replacing(node: ast.stmt | ast.expr | ast.pattern, text: str) -> Splice:
    end = node.end_lineno or 0, node.end_col_offset or 0
    return Splice(node.lineno, node.col_offset, *end, text)


def before(node: ast.stmt, statement: str) -> Splice:
    """Puts another statement on the line above a node."""
    place = node.lineno, node.col_offset
    return Splice(*place, *place, f"{statement}\n{' ' * node.col_offset}")


def register_interpreter(python: Path, version: tuple[int, ...]) -> None:
    """Use this interpreter to parse syntax that is too new for ours."""
    if version[:2] > sys.version_info[:2]:
        _newer[version] = python


def parse(source: str) -> ast.Module | None:
    """None for source that no known Python can parse."""
    # Neither the warnings filter nor, before Python 3.13, the AST builder is thread-safe.
    with _parsing, warnings.catch_warnings(action="ignore"), suppress(*_UNPARSABLE):
        return ast.parse(source)
    if _newer:
        with suppress(OSError, subprocess.SubprocessError, AttributeError, *_UNPARSABLE):
            # With -I -S, nothing of the project's is imported.
            command = [str(_newer[max(_newer)]), "-I", "-S", str(_SCRIPT)]
            done = subprocess.run(command, input=source.encode(), capture_output=True, timeout=60)
            module: ast.Module = json.loads(done.stdout, object_hook=_decode)
            return module
    return None


def _decode(fields: dict[str, Any]) -> object:
    if "literal" in fields:
        return ast.literal_eval(fields["literal"])
    kind = getattr(ast, fields["node"])
    return kind(**{name: fields.get(name) for name in (*kind._fields, *kind._attributes)})
