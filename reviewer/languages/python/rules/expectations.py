"""What an edit to a test does to its inputs and its expected values."""

import ast
import builtins
import math
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from textwrap import dedent

from reviewer.change import FileChange
from reviewer.languages.python.nodes import (
    Function,
    dotted,
    is_docstring,
    last_name,
    module,
    parse,
    parsed,
    strings,
    touching,
)
from reviewer.project import Project

_LEAVES = ast.Return | ast.Raise | ast.Continue | ast.Break
# A call such as `abs` or `lower` hides a wrong value. A conversion such as `list` does not.
_ALTERS_VALUE = {*dir(builtins), *dir(str), *dir(math), "approx"} - {"str", "list", "tuple", "dict"}
_NAME_FIELDS = ("id", "attr", "arg", "name", "module")


def keeps_expectations(old: str, new: str, stale: Set[str] = frozenset(), *, unwraps: bool) -> bool:
    match parsed(dedent(old)).body, parsed(dedent(new)).body:
        case [before], [after] if isinstance(before, Function) and isinstance(after, Function):
            decorators = [set(map(ast.dump, test.decorator_list)) for test in (before, after)]
            edit = _Edit(_assigned(before), stale, unwraps)
            return decorators[0] <= decorators[1] and edit.keeps(before.body, after.body)
    return False


@dataclass(frozen=True)
class _Edit:
    taken: Set[str]
    """The old test's variables."""
    stale: Set[str]
    unwraps: bool

    def keeps(self, old: Sequence[ast.AST], new: Sequence[ast.AST]) -> bool:
        """Each old statement is there, in order. No new one ends the test or replaces a value."""
        wanted, rest = [node for node in old if not is_docstring(node)], list(new)
        while rest:
            node = rest.pop(0)
            if wanted and self._is_same(wanted[0], node):
                wanted.pop(0)
            elif isinstance(node, ast.With | ast.AsyncWith):
                rest[:0] = node.body
            elif _assigned(node) & self.taken or _leaves(node):
                return False
        return not wanted

    def _is_same(self, old: object, new: object) -> bool:
        if isinstance(old, list) and isinstance(new, list):
            if old and isinstance(old[0], ast.stmt):
                return self.keeps(old, new)
            return len(old) == len(new) and all(map(self._is_same, old, new))
        if not (isinstance(old, ast.AST) and isinstance(new, ast.AST)):
            return type(old) is type(new) and old == new
        if type(old) is type(new) and all(self._keeps_field(old, new, key) for key in old._fields):
            # Wrapping both sides of a comparison, as in `kind(a) == kind(b)`, asks less.
            return not self.unwraps or _edited_operands(old, new) < 2
        is_result = isinstance(old, ast.Call | ast.Name | ast.Attribute | ast.Subscript | ast.Await)
        inner = _unwrapped(new) if is_result and self.unwraps else None
        return inner is not None and self._is_same(old, inner)

    def _keeps_field(self, old: ast.AST, new: ast.AST, key: str) -> bool:
        before = getattr(old, key)
        is_stale = key in _NAME_FIELDS and str(before).rpartition(".")[2] in self.stale
        return is_stale or self._is_same(before, getattr(new, key))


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


def _leaves(node: ast.AST) -> bool:
    if isinstance(node, Function):
        return False
    return isinstance(node, _LEAVES) or any(map(_leaves, ast.iter_child_nodes(node)))


def edits_only_values(old: str, new: str) -> bool:
    trees = [parse(dedent(source)) for source in (old, new)]
    shapes = [ast.dump(_WithoutValues().visit(tree)) for tree in trees if tree and tree.body]
    return len(shapes) == 2 and shapes[0] == shapes[1]


class _WithoutValues(ast.NodeTransformer):
    def visit(self, node: ast.AST) -> ast.AST:
        try:
            ast.literal_eval(node)
        except (ValueError, TypeError):
            return self.generic_visit(node)
        return ast.Constant(None)


def replaces_source(project: Project, file: FileChange) -> bool:
    """As `monkeypatch.setattr(prices, "RATE", 2)` does. A patched clock is not the project's."""
    head = project.change.head
    replaced = set(_replaced_names(module(head, file.new_path), file.added))
    for name in filter(str.isidentifier, replaced):
        for path in filter(project.is_code, head.containing(name)):
            outline = project.outline(head, path)
            defined = (s for s in (*outline.scopes, *outline.variables) if len(s.names) == 1)
            if project.role(path) == "source" and any(scope.name == name for scope in defined):
                return True
    return False


def _replaced_names(tree: ast.AST, added: frozenset[int]) -> Iterator[str]:
    for node in touching(tree, added):
        if node.lineno not in added:
            continue
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            yield last_name(node)
        elif isinstance(node, ast.Call) and {"patch", "setattr", "setitem"} & set(
            dotted(node).split(".")
        ):
            for argument in node.args[:2]:
                yield from (text.rpartition(".")[2] for text in strings(argument))
            yield from map(last_name, node.args[:1])
