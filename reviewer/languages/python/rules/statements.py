"""The changed statements: where a run watches them, and the faults that can be put into them."""

import ast
import builtins
import copy
import re
from collections.abc import Iterable, Iterator, Set

from reviewer.change import FileChange, Snapshot
from reviewer.languages.python.nodes import (
    Function,
    before,
    definitions,
    is_docstring,
    last_name,
    module,
    replacing,
    span,
    touching,
)
from reviewer.project.rules import Mutant
from reviewer.syntax import Splice
from reviewer.testing import TestResult
from reviewer.testing.runner import Statement
from reviewer.util.text import trim

_EXCLUDED = re.compile(r"#\s*pragma:?\s*no\s*cover|^\s*if .*(TYPE_CHECKING|__name__ ==)", re.I)
_COMPILERS = re.compile(r"jit|vectorize|compile|kernel")
_STUBS = ("NotImplementedError", "NotImplemented", "AssertionError", "assert_never")
_NOT_CODE = (ast.Pass, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)


def _start(node: ast.stmt) -> ast.stmt | ast.expr | None:
    """The statement itself or, if it has a body, the expression that it starts with."""
    match node:
        case ast.If(first) | ast.While(first) | ast.Match(first):
            return first
        case ast.For(_, first) | ast.AsyncFor(_, first):
            return first
        case ast.With([item, *_]) | ast.AsyncWith([item, *_]):
            return item.context_expr
        case ast.AnnAssign(value=None):
            return None
        case ast.Raise(stub) | ast.Return(stub) | ast.Expr(stub) if last_name(stub) in _STUBS:
            return None
    return (
        None if hasattr(node, "body") or is_docstring(node) or isinstance(node, _NOT_CODE) else node
    )


def _statements(
    path: str, node: ast.AST, lines: list[str], added: frozenset[int]
) -> Iterator[tuple[Statement, ast.AST]]:
    # A function that another compiler takes over could not hold a probe.
    if any(_COMPILERS.search(last_name(d)) for d in getattr(node, "decorator_list", ())):
        return
    for child in ast.iter_child_nodes(node):
        number = getattr(child, "lineno", 1)
        if isinstance(child, ast.expr) or _EXCLUDED.search("".join(lines[number - 1 : number])):
            continue
        if isinstance(child, ast.stmt):
            if added.isdisjoint(span(child)):
                continue
            at = _start(child)
            if at and not added.isdisjoint(range(child.lineno, (at.end_lineno or 0) + 1)):
                yield Statement(path, child.lineno, child.col_offset), at
        yield from _statements(path, child, lines, added)


def changed_statements(head: Snapshot, files: Iterable[FileChange]) -> dict[Statement, ast.AST]:
    return {
        statement: node
        for f in files
        for statement, node in _statements(
            f.path, module(head, f.path), head.lines(f.path), f.added
        )
    }


def first_statement(head: Snapshot, path: str, line: int) -> Statement | None:
    for _, node in definitions(module(head, path)):
        if node.lineno == line:
            first = next((inner for inner in node.body if not is_docstring(inner)), node.body[0])
            return Statement(path, first.lineno, first.col_offset)
    return None


def early_returns(head: Snapshot, path: str, names: Set[str]) -> Iterator[Splice]:
    for _, node in definitions(module(head, path)):
        first = node.body[0]
        if (
            isinstance(node, Function)
            and node.name in names
            and not hasattr(first, "decorator_list")
        ):
            yield (
                before(first, "return")
                if first.lineno > node.lineno
                else replacing(first, "return")
            )


def crash_at(head: Snapshot, path: str, line: int, failure: TestResult) -> Splice | None:
    """An import that fails is never made up for by a test's set-up."""
    nodes = touching(module(head, path), frozenset([line]))
    statements = [node for node in nodes if isinstance(node, ast.stmt)]
    if not statements or "ImportError" in failure.raised:
        return None
    error = next((name for name in failure.raised if hasattr(builtins, name)), "Exception")
    return before(statements[-1], f"raise {error}")


_PAIRS = [
    *((ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot)),
    *((ast.In, ast.NotIn), (ast.Add, ast.Sub), (ast.Mult, ast.FloorDiv), (ast.And, ast.Or)),
]
_SWAPS: dict[type, type] = {ast.Div: ast.Mult, **dict(_PAIRS), **{b: a for a, b in _PAIRS}}


def mutants(statement: ast.AST, added: frozenset[int]) -> Iterator[Mutant]:
    for node in _mutable_nodes(statement):
        if (
            isinstance(node, ast.expr | ast.stmt)
            and node.lineno in added
            and (altered := _altered(node))
        ):
            old, new = ast.unparse(node), ast.unparse(altered)
            edit = replacing(node, f"({new})" if isinstance(node, ast.expr) else new)
            yield Mutant(edit, f"`{trim(old, 100)}` becomes `{trim(new, 100)}`")


def _altered(node: ast.AST) -> ast.AST | None:
    altered = copy.copy(node)
    match altered:
        case ast.Compare(_, [first, *rest]):
            altered.ops = [_SWAPS[type(first)](), *rest]
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign() if type(altered.op) in _SWAPS:
            altered.op = _SWAPS[type(altered.op)]()
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Constant(bool(value)):
            altered.value = not value
        case ast.Constant(int(value) | float(value)):
            altered.value = value + 1
        case ast.Return(ast.Call() | ast.Name() | ast.Attribute() | ast.Subscript()):
            altered.value = ast.Constant(None)
        case ast.Raise() | ast.Expr(ast.Call()):
            return ast.Pass()
        case _:
            return None
    return altered


def _mutable_nodes(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    # Tests are not expected to check messages and annotations.
    if not isinstance(node, ast.Raise | ast.JoinedStr | ast.Assert):
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _mutable_nodes(child)
