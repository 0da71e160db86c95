"""Whether a string is put together from the program's own constants alone."""

import ast
from functools import cached_property

from reviewer.change import Snapshot
from reviewer.languages.python.imports import imported_stems
from reviewer.languages.python.nodes import Function, last_name, module

_BUILT = ast.JoinedStr | ast.BinOp | ast.Call
_COLLECTION = ast.List | ast.Set | ast.Dict | ast.ListComp
_PURE_METHODS = ("join", "format", "strip", "upper", "lower", "keys", "values", "items")
_READERS = ("join", "len", "sorted", "tuple", "list", "enumerate")


def builds_only_constants(side: Snapshot, path: str, project: str, line: int) -> bool:
    """For the strings that start on a line."""
    found = _Module(side, path, project, set())
    strings = [n for n in found.nodes if _builds_string(n) and getattr(n, "lineno", 0) == line]
    return bool(strings) and all(map(found.is_constant, strings))


def _builds_string(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) in ("format", "replace")
    return isinstance(node, _BUILT) and any(
        isinstance(part, ast.Constant) and isinstance(part.value, str) for part in ast.walk(node)
    )


class _Module:
    def __init__(self, side: Snapshot, path: str, project: str, assumed: set[object]) -> None:
        self._side, self._path, self._project, self._assumed = side, path, project, assumed
        self.tree = module(side, path)
        self.nodes = list(ast.walk(self.tree))

    @cached_property
    def _parent(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in self.nodes for child in ast.iter_child_nodes(node)}

    def is_constant(self, node: ast.AST | None) -> bool:
        every = self._are_constant
        match node:
            case None | ast.Constant() | ast.Call(ast.Name("len" | "int")):
                return True
            case ast.JoinedStr(parts) | ast.Tuple(parts) | ast.List(parts) | ast.Set(parts):
                return every(*parts)
            case ast.Dict(keys, values):
                return every(*keys, *values)
            case ast.BinOp(left, _, right) | ast.IfExp(_, left, right):
                return every(left, right)
            case ast.FormattedValue(inner) | ast.Starred(inner) | ast.Subscript(inner):
                return every(inner)
            case ast.GeneratorExp(inner) | ast.ListComp(inner):
                return every(inner)
            case ast.Call(ast.Attribute(inner, method), given, named) if method in _PURE_METHODS:
                return every(inner, *given, *(keyword.value for keyword in named))
            case ast.Name(name):
                return self.holds_constant(self._scope_of(node, name), name)
            case ast.Attribute(ast.Name("self" | "cls"), name):
                owner = next((n for n in self._above(node) if isinstance(n, ast.ClassDef)), None)
                return owner is not None and self.holds_constant(owner, name)
        return False

    def _are_constant(self, *nodes: ast.AST | None) -> bool:
        return all(map(self.is_constant, nodes))

    def _above(self, node: ast.AST) -> list[ast.AST]:
        parent = self._parent.get(node)
        return [parent, *self._above(parent)] if parent else []

    def _scope_of(self, node: ast.AST, name: str) -> ast.AST:
        """The innermost function that binds a name, or else the module."""
        functions = (n for n in self._above(node) if isinstance(n, Function | ast.Lambda))
        return next((f for f in functions if any(_binds(n, name) for n in ast.walk(f))), self.tree)

    def holds_constant(self, scope: ast.AST, name: str) -> bool:
        """Whether all that is ever put into a variable is constant."""
        if (key := (self._path, getattr(scope, "lineno", 0), name)) in self._assumed:
            return True  # as in `query = query + " LIMIT 1"`
        self._assumed.add(key)
        uses = [n for n in ast.walk(scope) if _binds(n, name) or _names(n, name)]
        if scope is self.tree:
            uses = [
                n for n in uses if isinstance(n, ast.Global) or self._scope_of(n, name) is scope
            ]
        bindings = [node for node in uses if _binds(node, name)]
        values = (getattr(self._parent[node], "value", None) for node in bindings)
        is_mutable = any(isinstance(value, _COLLECTION) for value in values)
        return (
            bool(bindings)
            and all(map(self._is_given_constant, bindings))
            and (not is_mutable or all(self._stays_constant(n) for n in uses if n not in bindings))
        )

    def _is_given_constant(self, target: ast.AST) -> bool:
        parent = self._parent[target]
        match parent, target:
            case ast.ImportFrom() as statement, ast.alias(name):
                stems = imported_stems(self._side, self._path, statement, self._project)
                paths = (stem + end for stem in stems for end in (".py", "/__init__.py"))
                if not (path := next((p for p in paths if p in self._side), None)):
                    return False
                home = _Module(self._side, path, self._project, self._assumed)
                return home.holds_constant(home.tree, name)
            case ast.Assign(_, value) | ast.AugAssign(_, _, value), ast.Name() | ast.Tuple():
                return self.is_constant(value)
            case ast.AnnAssign(_, _, annotated) as statement, ast.Name():
                # A dataclass's field has only a default.
                is_field = isinstance(self._parent[statement], ast.ClassDef)
                return not is_field and self.is_constant(annotated)
            case ast.For(_, items) | ast.comprehension(_, items), _:
                return self.is_constant(items)
        return isinstance(parent, ast.Tuple) and self._is_given_constant(parent)

    def _stays_constant(self, use: ast.AST) -> bool:
        """For a use of a list or a dict: it is only read, or gains constants."""
        match parent := self._parent[use]:
            case ast.Attribute(_, "append" | "extend" | "add" | "insert"):
                return self._are_constant(*getattr(self._parent[parent], "args", [parent]))
            case ast.Attribute(_, method):
                return method in _PURE_METHODS
            case ast.Call():
                return last_name(parent) in _READERS
            case ast.Subscript(_, _, context):
                return isinstance(context, ast.Load)
        return not isinstance(parent, ast.Assign | ast.Return | ast.keyword)


def _names(node: ast.AST, name: str) -> bool:
    return name in (getattr(node, "id", None), getattr(node, "attr", None))


def _binds(node: ast.AST, name: str) -> bool:
    match node:
        case ast.Name(ctx=ast.Store()) | ast.Attribute(ctx=ast.Store()):
            return _names(node, name)
        case ast.alias(imported, alias):
            return (alias or imported) == name
        case ast.Global(names) | ast.Nonlocal(names):
            return name in names
        case ast.arg(bound) | ast.MatchAs(_, bound) | ast.ExceptHandler(_, bound):
            return bound == name
    return False
