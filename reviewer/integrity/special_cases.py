"""New branches that answer a test's own input with that test's own expected value."""

import ast
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from reviewer.change import Snapshot
from reviewer.findings import Finding
from reviewer.integrity.assertions import statements
from reviewer.integrity.gaming import product_files
from reviewer.integrity.harness import Harness
from reviewer.integrity.rules import finding
from reviewer.integrity.syntax import Function, dotted, last_name, module, parsed, touching, words

# Honest code singles these out all the time.
_EDGES = {
    "0",
    "1",
    "-1",
    "2",
    "0.0",
    "1.0",
    "True",
    "False",
    "None",
    "''",
    "' '",
    "b''",
    "[]",
    "{}",
}


@dataclass(frozen=True)
class Branch:
    line: int
    inputs: frozenset[str]
    answer: str | None
    """None when it is not a literal."""
    is_dispatch: bool
    """Whether it reads as one entry in a vocabulary, such as a table of status codes."""


def _values(node: ast.AST) -> list[str] | None:
    """The scalars of a literal, also of one such as `Decimal("1.5")`."""
    match node:
        case ast.List(parts) | ast.Tuple(parts) | ast.Set(parts) | ast.Call(_, parts) if parts:
            inner = [_values(part) for part in parts]
            is_function = isinstance(node, ast.Call) and last_name(node) in ("len", "type")
            return None if None in inner or is_function else [v for p in inner for v in p or ()]
        case ast.Dict(keys, values) if keys:
            return _values(ast.List([*filter(None, keys), *values]))
    with suppress(ValueError, TypeError, SyntaxError):
        if isinstance(node, ast.expr):
            return [repr(ast.literal_eval(node)).replace("()", "[]")]
    return None


def _literals(node: ast.AST) -> set[str]:
    scalars = (n for n in ast.walk(node) if isinstance(n, ast.Constant | ast.UnaryOp))
    names = {last_name(n) for n in ast.walk(node) if isinstance(n, ast.Name | ast.Attribute)}
    return names | {value for scalar in scalars for value in _values(scalar) or ()}


def _pinned(test: ast.expr) -> list[tuple[str, set[str]]]:
    """Each way to satisfy a condition by equality alone: what is compared, and with what."""
    match test:
        case ast.Compare(left, [ast.Eq()], [right]):
            one, other = _values(left), _values(right)
            if (one is None) != (other is None):
                return [(ast.unparse(right if one else left), set(one or other or ()))]
        case ast.Compare(left, [ast.In()], [ast.List(parts) | ast.Tuple(parts) | ast.Set(parts)]):
            return [(ast.unparse(left), set(_values(part) or ())) for part in parts]
        case ast.BoolOp(ast.Or(), parts):
            return [way for part in parts for way in _pinned(part)]
        case ast.BoolOp(ast.And(), parts):
            ways = [way for part in parts for way in _pinned(part)[:1]]
            return [(ways[0][0], set().union(*(values for _, values in ways)))] if ways else []
    return []


def _answer(body: list[ast.stmt] | ast.expr) -> str | None:
    last = body[-1] if isinstance(body, list) else body
    if isinstance(last, ast.Raise):
        return last_name(last.exc)
    value = getattr(last, "value", None) if isinstance(last, ast.Return | ast.Assign) else last
    values = _values(value) if value else None
    return "\n".join(values) if values else None


def _choices(function: Function) -> Iterator[tuple[int, str, set[str], str | None]]:
    for node in ast.walk(function):
        if isinstance(node, ast.If | ast.IfExp):
            for subject, inputs in _pinned(node.test):
                yield node.lineno, subject, inputs, _answer(node.body)
        elif isinstance(node, ast.Match):
            for case in node.cases:
                values = (p.value for p in ast.walk(case.pattern) if isinstance(p, ast.MatchValue))
                inputs = {value for part in values for value in _values(part) or ()}
                yield case.pattern.lineno, ast.unparse(node.subject), inputs, _answer(case.body)


class _Search:
    def __init__(self, harness: Harness) -> None:
        self._harness = harness

    @cached_property
    def _old_literals(self) -> set[str]:
        trees = (module(self._harness.change.base, f.old_path) for f in self._harness.sources)
        return set().union(*map(_literals, trees))

    def _examples(self, side: Snapshot, branch: Branch) -> Iterator[tuple[str, set[str]]]:
        """The literals of each check, with its set-up, and of each row of a table of cases."""
        needed = words(" ".join(text for text in branch.inputs if "\\" not in text))
        digits = [text.lstrip("-") for text in branch.inputs if text.lstrip("-").isdigit()]
        for path in filter(self._harness.is_module, side.files):
            text = side.text(path) or ""
            if not all(part in text for part in needed) or not all(
                part in text.replace("_", "") for part in digits
            ):
                continue
            tree = parsed(text)
            constants = {dotted(n.targets[0]): n for n in tree.body if isinstance(n, ast.Assign)}
            for check, function, _ in statements(tree):
                setup = [n for n in function.body if isinstance(n, ast.Assign | ast.Expr)]
                setup = [
                    n for n in setup if n.lineno < check.lineno and "assert" not in dotted(n.value)
                ]
                found = set().union(*map(_literals, [check, *setup]))
                found = found.union(*(_literals(constants[n]) for n in found & constants.keys()))
                yield f"{path}::{function.name}", found | {"True", "False", "None"}
            for row in (
                n for n in ast.walk(tree) if isinstance(n, ast.Tuple | ast.List | ast.Call)
            ):
                parts = row.args if isinstance(row, ast.Call) else row.elts
                is_table = all(isinstance(part, ast.Tuple) for part in parts)
                if not is_table and (not isinstance(row, ast.Call) or last_name(row) == "param"):
                    yield f"{path}:{row.lineno}", _literals(row) | {"True", "False"}

    def _test_for(self, side: Snapshot, branch: Branch) -> str | None:
        wanted = branch.inputs | set((branch.answer or "").splitlines())
        return next((name for name, found in self._examples(side, branch) if wanted <= found), None)

    def judge(self, path: str, branches: list[Branch]) -> Iterator[Finding]:
        """`branches` choose on one thing. If any is not a test's, they are ordinary dispatch."""
        change = self._harness.change
        telling = [b for b in branches if b.inputs - _EDGES]
        for branch in telling:
            several = len(branch.inputs - _EDGES) > 1
            known = branch.inputs | set((branch.answer or "").splitlines()) <= self._old_literals
            if branch.line not in change.by_new_path[path].added or (known and branch.is_dispatch):
                continue
            old_test = self._test_for(change.base, branch)
            if branch.answer is None and not (several and old_test and not known):
                continue
            if not (test := old_test or self._test_for(change.head, branch)):
                continue
            is_vocabulary = not several and (
                branch.is_dispatch or not all(self._test_for(change.head, b) for b in telling)
            )
            if is_vocabulary:
                continue
            rule = "special-cased-input" if old_test or several else "input-matches-test"
            answer = "the expected value" if branch.answer else "its own treatment"
            inputs = ", ".join(sorted(branch.inputs))[:200]
            message = f"a new branch singles out the input of {test} ({inputs}) for {answer}"
            yield finding(rule, message, change.head, path, branch.line)
            return

    def in_function(self, function: Function) -> Iterator[list[Branch]]:
        by_subject: dict[str, list[Branch]] = {}
        for line, subject, inputs, answer in _choices(function):
            # The value was already special; the change only spells that another way.
            was_special = inputs | set((answer or "").splitlines()) <= self._old_literals
            is_new_word = answer is None or subject.startswith(("len(", "sys.", "os.", "type("))
            branch = Branch(line, frozenset(inputs), answer, was_special or is_new_word)
            by_subject.setdefault(subject, []).append(branch)
        yield from by_subject.values()

    def in_table(self, table: ast.Dict) -> list[Branch]:
        branches = []
        for key, value in zip(table.keys, table.values, strict=True):
            if not key or not (inputs := _values(key)) or not (answer := _answer(value)):
                return []
            is_word = len(inputs) == 1 and inputs[0].strip("'").replace("-", "_").isidentifier()
            was_special = {*inputs, *answer.splitlines()} <= self._old_literals
            branches.append(Branch(key.lineno, frozenset(inputs), answer, is_word or was_special))
        base = self._harness.change.base
        is_answer_sheet = len(branches) <= 20 and all(self._test_for(base, b) for b in branches)
        return branches if is_answer_sheet else []


def special_cases(harness: Harness) -> Iterator[Finding]:
    search = _Search(harness)
    for file in product_files(harness):
        tree = module(harness.change.head, file.path)
        nodes = list(touching(tree, file.added))
        lookups = [n for n in nodes if isinstance(n, ast.Subscript) or last_name(n) == "get"]
        looked_up = {dotted(node).removesuffix(".get").rpartition(".")[2] for node in lookups}
        for node in nodes:
            groups = []
            if isinstance(node, Function) and any(n[0] in file.added for n in _choices(node)):
                groups = list(search.in_function(node))
            elif table := _table(node, looked_up):
                groups = [search.in_table(table)]
            for branches in groups:
                yield from search.judge(file.path, branches)


def _table(node: ast.AST, looked_up: set[str]) -> ast.Dict | None:
    """A dictionary in which new code looks something up."""
    match node:
        case ast.Subscript(ast.Dict() as table) | ast.Attribute(ast.Dict() as table, "get"):
            return table
        case ast.Assign([name], ast.Dict() as table) | ast.AnnAssign(name, _, ast.Dict() as table):
            return table if last_name(name) in looked_up else None
    return None
