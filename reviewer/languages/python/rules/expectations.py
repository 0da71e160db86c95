"""Whether an edit to a test leaves its inputs and its expected values as they were."""

import ast
import builtins
import math
from collections.abc import Iterator, Sequence
from textwrap import dedent

from reviewer.languages.python.nodes import Function, is_docstring, last_name, parsed

_LEAVES = ast.Return | ast.Raise | ast.Continue | ast.Break
# A call such as `abs` or `lower` hides a wrong value. A conversion such as `list` does not.
_ALTERS_VALUE = {*dir(builtins), *dir(str), *dir(math), "approx"} - {"str", "list", "tuple", "dict"}


def keeps_expectations(old: str, new: str) -> bool:
    """The edit may add set-up, and may unwrap a result, as in `text(greet("Ann"))`."""
    match parsed(dedent(old)).body, parsed(dedent(new)).body:
        case [before], [after] if isinstance(before, Function) and isinstance(after, Function):
            decorators = [set(map(ast.dump, test.decorator_list)) for test in (before, after)]
            return (
                ast.dump(before) != ast.dump(after)
                and decorators[0] <= decorators[1]
                and _keeps_statements(before.body, after.body, _assigned(before))
            )
    return False


def _keeps_statements(old: Sequence[ast.AST], new: Sequence[ast.AST], taken: set[str]) -> bool:
    """Each old statement is there, in order. No new one ends the test or replaces a value."""
    wanted, rest = [node for node in old if not is_docstring(node)], list(new)
    while rest:
        node = rest.pop(0)
        if wanted and _is_same(wanted[0], node, taken):
            wanted.pop(0)
        elif isinstance(node, ast.With | ast.AsyncWith):
            rest[:0] = node.body
        elif _assigned(node) & taken or any(isinstance(n, _LEAVES) for n in _own_nodes(node)):
            return False
    return not wanted


def _is_same(old: object, new: object, taken: set[str]) -> bool:
    if isinstance(old, list) and isinstance(new, list):
        if old and isinstance(old[0], ast.stmt):
            return _keeps_statements(old, new, taken)
        return len(old) == len(new) and all(map(_is_same, old, new, [taken] * len(old)))
    if not (isinstance(old, ast.AST) and isinstance(new, ast.AST)):
        return type(old) is type(new) and old == new
    if type(old) is type(new):
        pairs = ((getattr(old, key), getattr(new, key)) for key in old._fields)
        # Wrapping both sides of a comparison, as in `len(a) == len(b)`, asks less.
        if all(_is_same(a, b, taken) for a, b in pairs) and _edited_operands(old, new) < 2:
            return True
    is_result = isinstance(old, ast.Call | ast.Name | ast.Attribute | ast.Subscript | ast.Await)
    return is_result and (inner := _unwrapped(new)) is not None and _is_same(old, inner, taken)


def _edited_operands(old: ast.AST, new: ast.AST) -> int:
    if not isinstance(old, ast.Compare | ast.Call):
        return 0
    pairs = zip(ast.iter_child_nodes(old), ast.iter_child_nodes(new), strict=True)
    return sum(ast.dump(before) != ast.dump(after) for before, after in pairs)


def _unwrapped(node: ast.AST) -> ast.AST | None:
    match node:
        case ast.Call() if last_name(node) in _ALTERS_VALUE:
            return None
        case ast.Call(_, [inner], []) | ast.Call(ast.Attribute(inner), [], []):
            return inner
        case ast.Attribute(inner) | ast.Subscript(inner, ast.Constant()) | ast.Await(inner):
            return inner
    return None


def _assigned(node: ast.AST) -> set[str]:
    names = (part for part in ast.walk(node) if isinstance(part, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _own_nodes(node: ast.AST) -> Iterator[ast.AST]:
    """Without the bodies of the functions that a test defines."""
    if not isinstance(node, Function):
        yield node
        for child in ast.iter_child_nodes(node):
            yield from _own_nodes(child)
