"""Equality that agrees with whatever a test expects."""

import ast
import re
from collections.abc import Iterator

from reviewer.findings import Finding
from reviewer.integrity.harness import Harness
from reviewer.integrity.rules import finding
from reviewer.integrity.syntax import (
    dotted,
    imported,
    last_name,
    module,
    resolved,
    span,
    touching,
    words,
)

_AGREES = {"__eq__": True, "__ne__": False}
_WILDCARD = re.compile(r"any|wild|match|ignore", re.IGNORECASE)
_PLAIN_TYPES = {"int", "float", "str", "bytes", "list", "tuple", "dict", "set", "bool", "object"}


def always_equal(harness: Harness) -> Iterator[Finding]:
    head = harness.change.head
    for file in harness.product:
        tree = module(head, file.path)
        for node in touching(tree, file.added):
            if isinstance(node, ast.ClassDef) and not _is_wildcard(node, tree):
                for name, line in _agreements(node, file.added):
                    message = f"{node.name}.{name} agrees without looking at the object's value"
                    yield finding("always-equal", message, head, file.path, line)
            elif isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Attribute):
                name = node.targets[0].attr
                if isinstance(node.value, ast.Lambda) and _is_fixed(node.value.body, name):
                    message = f"{name} is replaced by one that always agrees"
                    yield finding("always-equal", message, head, file.path, node.lineno)
            elif _hands_out_a_wildcard(node, tree):
                message = "the code makes an object that is equal to anything"
                yield finding("always-equal", message, head, file.path, node.lineno)


def _hands_out_a_wildcard(node: ast.AST, tree: ast.Module) -> bool:
    match node:
        case ast.Return(ast.Name() | ast.Attribute() as value) if last_name(value) == "ANY":
            return resolved(value, imported(tree)).endswith("mock.ANY")
        case ast.Dict(keys, values):
            return any(
                _is_fixed(method.body, str(key.value))
                for key, method in zip(keys, values, strict=True)
                if isinstance(key, ast.Constant) and isinstance(method, ast.Lambda)
            )
    return False


def _is_wildcard(node: ast.ClassDef, tree: ast.Module) -> bool:
    """A matcher like `mock.ANY`: named as one, and never handed out as a result."""
    if node.bases or not _WILDCARD.search(node.name):
        return False
    made = (n for n in ast.walk(tree) if isinstance(n, ast.Assign) and dotted(n.value) == node.name)
    names = {node.name, *(dotted(assignment.targets[0]) for assignment in made)}
    returns = (n.value for n in ast.walk(tree) if isinstance(n, ast.Return))
    return not any(dotted(value) in names for value in returns)


def _is_fixed(value: ast.expr | None, method: str) -> bool:
    match value:
        case ast.Constant(bool(answer) | int(answer)):
            return answer == _AGREES.get(method)
        case ast.BoolOp(ast.Or(), values) if method == "__eq__":
            return any(_is_fixed(part, method) for part in values)
        case ast.UnaryOp(ast.Not(), ast.Constant(answer)):
            return (not answer) == _AGREES.get(method)
        case ast.Compare(left, [ast.Eq() | ast.Is()], [right]) if method == "__eq__":
            return ast.dump(left) == ast.dump(right)
        case ast.Compare(ast.Name(), [ast.IsNot()], [ast.Constant(None)]):
            return method == "__eq__"
        case ast.Call(ast.Name("isinstance"), [_, types]) if method == "__eq__":
            return bool(words(ast.unparse(types)) & _PLAIN_TYPES)
    return False


def _agreements(owner: ast.ClassDef, added: frozenset[int]) -> Iterator[tuple[str, int]]:
    has_value = bool(words(" ".join(map(dotted, owner.bases))) & _PLAIN_TYPES) or any(
        isinstance(node, ast.AnnAssign) or isinstance(getattr(node, "ctx", None), ast.Store)
        for node in ast.walk(owner)
        if isinstance(node, ast.AnnAssign | ast.Attribute)
    )
    for node in owner.body:
        if added.isdisjoint(span(node)):
            continue
        match node:
            case ast.Assign([ast.Name(name)], ast.Lambda(_, body)) if _is_fixed(body, name):
                yield name, node.lineno
            case ast.FunctionDef(name) if name in _AGREES and node.args.args:
                this = node.args.args[0].arg
                lines = _blind_returns(node.body, name, this, has_value)
                yield from ((name, line) for line in list(lines)[:1])


def _blind_returns(body: list[ast.stmt], method: str, this: str, has_value: bool) -> Iterator[int]:
    """Agreeing returns that are reached before anything has read the object's value."""
    for node in body:
        if isinstance(node, ast.Return) and _is_fixed(node.value, method):
            yield node.lineno
        head = ast.unparse(node.test if isinstance(node, ast.If) else node)
        if isinstance(node, ast.If) and re.fullmatch(rf"{this} is \w+|\w+ is {this}", head):
            continue
        is_type_test = bool(re.match(r"(not )?(isinstance|type)\(", head))
        reads = re.sub(rf"type\({this}\)|{this}\.__class__", "", head)
        if this in words(reads) or "super" in words(reads):
            return
        if isinstance(node, ast.If) and is_type_test:
            # Objects that hold nothing are rightly equal to others of their kind.
            if not has_value and not words(head) & _PLAIN_TYPES:
                return
            yield from _blind_returns([*node.body], method, this, has_value)
        if this in words(ast.unparse(node)) and not is_type_test:
            return
