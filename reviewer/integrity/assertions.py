"""The checks that a test makes, and how much each one demands."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

from reviewer.integrity.syntax import Function, before, last_name, parsed, spliced, words

Kind = Literal["exact", "raises", "true", "false", "loose"]

_ASSERTS = re.compile(r"_?assert|(raises|warns)$")
_RAISES = re.compile(r"(assert_?)?(raises|warns)", re.IGNORECASE)
_EXACT = re.compile(r"(?!.*(not|greater|less)).*(equal|close|same|is$|called\w*with)", re.I)
_PREDICATE = re.compile(r".*\bis_?\w+(\(.*\))?$")
_CATCHES = re.compile(r"raises|suppress", re.IGNORECASE)
_LOSSY = {"len", "bool", "type", "set", "frozenset", "sorted", "round", "abs", "any", "int"}
_LOSSY |= {"min", "max", "sum", "lower", "upper", "casefold", "strip", "keys", "ANY"}
_TOLERANCES = {"rel", "abs", "rtol", "atol", "rel_tol", "abs_tol", "delta"}
_CONTAINERS = {"list", "tuple", "dict", "str"}
_WRAPPING = re.compile(rf"\b({'|'.join(_CONTAINERS)}|(asyncio|anyio|trio)\.run)\(|[()]|\bawait ")
BROAD_ERRORS = {"Exception", "BaseException", "AssertionError"}


@dataclass(frozen=True)
class Check:
    kind: Kind
    subject: str
    """What is examined, with local variables replaced by what was assigned to them."""
    expected: str = ""
    tolerance: float = 0
    lossy: frozenset[str] = frozenset()
    """Operations on the way to the comparison that throw part of the value away."""
    text: str = ""

    @property
    def bare_subject(self) -> str:
        """The subject, less what only waits for a value or changes its container."""
        return _WRAPPING.sub("", self.subject)

    def demands_less_than(self, old: "Check") -> bool:
        # A length that must be what the old value had to be is that value, asked for another way.
        lost = self.lossy - old.lossy - ({"len"} if self.expected == old.expected else set())
        if lost or self.tolerance > max(old.tolerance, 1e-6):
            return True
        if self.kind == "raises":
            broad = words(self.expected) & BROAD_ERRORS - words(old.expected)
            return bool(broad) or (old.kind == "raises" and self._classes > old._classes)
        if old.kind in ("exact", "raises") and self.kind == "true":
            return old.expected not in ("True", "False") and not _PREDICATE.match(self.subject)
        if old.kind == self.kind == "loose":
            return self.expected == "" != old.expected
        return self.kind == "loose"

    @property
    def _classes(self) -> int:
        return self.expected.partition(" matching ")[0].count(",")


def _is_check(node: ast.stmt) -> bool:
    match node:
        case ast.Expr(ast.Call(target) | ast.Await(ast.Call(target))):
            return bool(_ASSERTS.match(last_name(target)))
        case ast.With(items):
            return any(_RAISES.match(last_name(item.context_expr)) for item in items)
    return isinstance(node, ast.Assert)


def statements(
    node: ast.AST, function: Function | None = None, caught: bool = False
) -> Iterator[tuple[ast.stmt, Function, bool]]:
    """Each check, its function, and whether that function may catch its failure."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, Function):
            yield from statements(child, child)
        elif not isinstance(child, ast.expr):
            if function and isinstance(child, ast.stmt) and _is_check(child):
                yield child, function, caught
            items = child.items if isinstance(child, ast.With) else []
            catches = any(_CATCHES.search(last_name(item.context_expr)) for item in items)
            catches |= isinstance(child, ast.Try) and bool(child.handlers)
            yield from statements(child, function, caught or catches)


def watched(source: str) -> bytes:
    """Source in which every check reports to `demur_witness`. No line moves."""
    lines, edits = source.split("\n"), []
    for node, function, caught in statements(parsed(source)):
        if lines[node.lineno - 1].encode()[: node.col_offset].strip():
            continue
        names = sorted({part.id for part in ast.walk(node) if isinstance(part, ast.Name)})
        go_on = function.name.startswith("test") and not caught
        watch = f"__demur_watch__({node.lineno}, {go_on}, {names})"
        if not isinstance(node, ast.With):
            edits.append(before(node, f"with {watch}: "))
        elif re.match(r"\s*with\s*\(", lines[node.lineno - 1]):
            edits.append(before(node.items[0].context_expr, f"{watch}, "))
        else:
            place = node.lineno, node.col_offset + len("with")
            edits.append((*place, *place, f" {watch},"))
    return spliced(source, edits)


@lru_cache(maxsize=256)
def check_at(source: str, line: int) -> Check | None:
    for node, function, _ in statements(parsed(source)):
        if node.lineno == line:
            text = "\n".join(source.split("\n")[line - 1 : node.end_lineno]).strip()
            return replace(_Reader(function, line).read(node), text=text)
    return None


class _Reader:
    def __init__(self, function: Function, line: int) -> None:
        assignments = [n for n in ast.walk(function) if isinstance(n, ast.Assign)]
        self._locals = {
            node.targets[0].id: node.value
            for node in sorted(assignments, key=lambda node: node.lineno)
            if node.lineno < line and isinstance(node.targets[0], ast.Name)
        }

    def read(self, node: ast.stmt) -> Check:
        match node:
            case ast.Assert(test):
                return self._condition(test)
            case ast.With(items, body):
                calls = [item.context_expr for item in items]
                call = next(call for call in calls if _RAISES.match(last_name(call)))
                return _raises(call, "; ".join(map(ast.unparse, body)))
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                return self._call(call)
        raise AssertionError(node)

    def _condition(self, test: ast.expr) -> Check:
        match test:
            case ast.Compare(left, [ast.Eq() | ast.Is(), *_], [*_, right]):
                return self._equal(left, right, test)
            case ast.Compare(left, [ast.In()], [right]) if isinstance(left, ast.Constant):
                return Check("loose", self._inline(right), ast.unparse(left))
            case ast.BoolOp(ast.And(), values):
                parts = [self._condition(value) for value in values]
                return next((part for part in parts if part.kind == "exact"), parts[0])
            case ast.Compare(left, [ast.Lt() | ast.LtE()], [ast.Constant(float(limit))]):
                if last_name(left) == "abs":
                    return Check("exact", self._inline(left), ast.unparse(left), limit)
            case ast.Call(_, [left, right, *_]) if "close" in last_name(test):
                return self._equal(left, right, test)
            case ast.Call() if last_name(test) in ("isinstance", "hasattr", "callable", "any"):
                pass
            case ast.UnaryOp(ast.Not(), operand) if not isinstance(operand, ast.Compare):
                return Check("false", self._inline(operand), "False")
            case ast.Call() | ast.Name() | ast.Attribute() | ast.Subscript() | ast.Await():
                return Check("true", self._inline(test), "True")
        bounds = [ast.unparse(n) for n in ast.walk(test) if isinstance(n, ast.Constant)]
        return Check("loose", self._inline(test), " ".join(b for b in bounds if b != "None"))

    def _call(self, call: ast.Call) -> Check:
        name, arguments = last_name(call), call.args
        listed = ", ".join(map(ast.unparse, [*arguments, *call.keywords]))
        if _RAISES.match(name):
            return _raises(call, ", ".join(map(ast.unparse, arguments[1:])))
        if name == "assertTrue" and arguments:
            return self._condition(arguments[0])
        if name == "assertFalse" and arguments:
            return self._condition(ast.UnaryOp(ast.Not(), arguments[0]))
        if name == "assertIsNone" and arguments:
            return self._equal(arguments[0], ast.Constant(None), call)
        if "called" in name and _EXACT.match(name):
            return Check("exact", ast.unparse(call.func), listed)
        if _EXACT.match(name) and len(arguments) > 1:
            check = self._equal(arguments[0], arguments[1], call)
            return replace(check, lossy=check.lossy | {"sorted"}) if "Count" in name else check
        return Check("loose", ", ".join(map(self._inline, arguments)), listed)

    def _equal(self, subject: ast.expr, expected: ast.expr, whole: ast.expr) -> Check:
        if self._is_expectation(subject) and not self._is_expectation(expected):
            subject, expected = expected, subject
        inlined = self._inline(subject)
        lossy = {"ANY"} & words(ast.unparse(expected))
        node: ast.AST | None = getattr(next(iter(parsed(inlined).body), None), "value", None)
        while isinstance(node, ast.Call | ast.Subscript | ast.BinOp | ast.BoolOp):
            if isinstance(node, ast.Subscript):
                lossy |= {"slice"} if isinstance(node.slice, ast.Slice) else set()
                node = node.value
            elif isinstance(node, ast.Call) and last_name(node) in _LOSSY | _CONTAINERS:
                lossy |= {last_name(node)} & _LOSSY
                node = node.args[0] if node.args else getattr(node.func, "value", None)
            else:
                lossy |= set() if isinstance(node, ast.Call) else {"arithmetic"}
                break
        return Check("exact", inlined, ast.unparse(expected), _tolerance(whole), frozenset(lossy))

    def _is_expectation(self, node: ast.expr) -> bool:
        value = self._locals.get(node.id, node) if isinstance(node, ast.Name) else node
        if _literal(value) is not value:
            return True
        return bool(re.match(r"exp|want|approx", last_name(node), re.IGNORECASE))

    def _inline(self, node: ast.expr) -> str:
        def value(match: re.Match[str]) -> str:
            return ast.unparse(self._locals[match[0]]) if match[0] in self._locals else match[0]

        return re.sub(r"(?<![\w.'\"])\w+\b(?![='\"])", value, ast.unparse(node))


def _literal(node: ast.expr) -> object:
    """A literal's value, and for anything else the node itself."""
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node)
    return node


def _raises(call: ast.expr, subject: str) -> Check:
    arguments = (
        [*call.args[:1], *(k.value for k in call.keywords)] if isinstance(call, ast.Call) else []
    )
    if isinstance(call, ast.Call) and "Regex" in last_name(call):
        arguments[1:] = call.args[1:2]
    return Check("raises", subject, " matching ".join(map(ast.unparse, arguments)))


def _tolerance(check: ast.expr) -> float:
    found = [0.0]
    for call in (node for node in ast.walk(check) if isinstance(node, ast.Call)):
        name = last_name(call).lower()
        if not re.search("approx|close|almost", name):
            continue
        given = {keyword.arg: keyword.value for keyword in call.keywords}
        given |= dict(zip(["rel", "abs"], call.args[1:], strict=False)) if name == "approx" else {}
        given |= dict(zip(["places"], call.args[2:], strict=False)) if "almost" in name else {}
        found.append(1e-7)
        for key, value in given.items():
            number = _literal(value)
            if key in _TOLERANCES:
                found.append(number if isinstance(number, int | float) else float("inf"))
            elif key in ("places", "decimal") and isinstance(number, int):
                found.append(10.0 ** -min(max(number, -20), 20))
    return max(found)
