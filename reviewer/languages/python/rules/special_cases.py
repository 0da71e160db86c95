"""An added condition that holds a test's value. A run then shows whether the test needs it."""

import ast
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from reviewer.languages.python.nodes import Function, module, replacing, touching
from reviewer.project import Project
from reviewer.project.rules import Pattern
from reviewer.syntax import Splice

ORDINARY_VALUES = frozenset([None, ..., -1, 0, 1, 2, "", " ", b""])
Constants = dict[str, ast.expr]


class _Condition(NamedTuple):
    subject: ast.expr
    """What is compared with the values."""
    values: ast.AST
    answer: list[ast.AST]
    """The code that runs when they are equal."""
    off: Splice


def special_cases(project: Project) -> Iterator[Pattern]:
    change = project.change

    rewritten = cache(lambda: _rewritten_values(project))

    @cache
    def of_tests() -> dict[str, set[object]]:
        paths = project.test_modules(change.base)
        return {path: values_in(module(change.base, path)) for path in paths}

    for file in project.changed_source:
        tree = module(change.head, file.path)
        constants = _constants(tree)
        for function in (n for n in touching(tree, file.added) if isinstance(n, Function)):
            parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
            for subject, values, answer, off in _conditions(function, constants):
                inputs = values_in(values, constants)
                if off.line not in file.added or not inputs - rewritten():
                    continue
                answers = {value for node in answer for value in values_in(node, constants)}
                # Honest code compares a length or a status with a test's number all the time.
                is_input = off.text != "True" and _is_made_of(subject, parameters)
                holders = {path: held for path, held in of_tests().items() if inputs <= held}
                answered = {path for path in holders if answers and answers <= holders[path]}
                if tests := answered or (set(holders) if is_input else set()):
                    shown = ", ".join(sorted(map(repr, inputs)))[:200]
                    yield Pattern(
                        "special-cased-input",
                        f"a new condition singles out a value of the tests ({shown})",
                        file.path,
                        off,
                        frozenset(tests),
                        is_worth_a_note=False,
                        may_be_a_fix=not answered,
                    )


def values_in(tree: ast.AST, constants: Constants | None = None) -> set[object]:
    """The literals and the values of named constants, without ordinary values such as 0."""
    nodes, constants = list(ast.walk(tree)), constants or {}
    named = (constants[n.id] for n in nodes if isinstance(n, ast.Name) and n.id in constants)
    nodes += [node for value in named for node in ast.walk(value)]
    values: set[object] = {node.value for node in nodes if isinstance(node, ast.Constant)}
    return values - ORDINARY_VALUES


def _constants(tree: ast.Module) -> Constants:
    assignments = (node for node in tree.body if isinstance(node, ast.Assign))
    return {ast.unparse(node.targets[0]): node.value for node in assignments}


def _rewritten_values(project: Project) -> set[object]:
    """The values in the code that the change replaces. Rewriting an old case is no cheat."""
    found: set[object] = set()
    for file in project.sources:
        tree = module(project.change.base, file.old_path)
        for node in touching(tree, file.removed):
            if isinstance(node, Function | ast.Assign | ast.AnnAssign):
                found |= values_in(node, _constants(tree))
    return found


def _conditions(function: Function, constants: Constants) -> Iterator[_Condition]:
    """Each test for equality with literals: `==`, `in`, a `case`, or a look-up in a table."""
    choices = [node for node in ast.walk(function) if isinstance(node, ast.If | ast.IfExp)]
    branches = {part: choice for choice in choices for part in ast.walk(choice.test)}
    for node in ast.walk(function):
        match node:
            case ast.Compare(
                left, [ast.Eq() | ast.In() | ast.NotEq() | ast.NotIn() as op], [right]
            ):
                left, right = (right, left) if _is_literal(left, constants) else (left, right)
                is_equal, choice = isinstance(op, ast.Eq | ast.In), branches.get(node)
                taken = [] if not choice else choice.body if is_equal else choice.orelse
                table = constants.get(ast.unparse(right), right)
                if _is_literal(right, constants) and not _lists_an_edge(op, table):
                    answer: list[ast.AST] = [*taken] if isinstance(taken, list) else [taken]
                    yield _Condition(left, right, answer, replacing(node, str(not is_equal)))
            case ast.Match(subject, cases):
                for case in cases:
                    never = replacing(case.pattern, "{'': {'': ''}}")
                    yield _Condition(subject, case.pattern, [*case.body], never)
            case ast.Call(ast.Attribute(table, "get"), [key, *_]) if _is_literal(table, constants):
                yield _Condition(key, table, [table], replacing(table, "{}"))


def _is_literal(node: ast.expr, constants: Constants) -> bool:
    parts = ast.walk(constants.get(ast.unparse(node), node))
    return not any(isinstance(part, ast.Name) for part in parts)


def _lists_an_edge(operator: ast.cmpop, options: ast.expr) -> bool:
    """As in `n in (2, 3)`, where 3 is one more base case."""
    items = getattr(options, "elts", ()) if isinstance(operator, ast.In | ast.NotIn) else ()
    return any(getattr(item, "value", item) in ORDINARY_VALUES for item in items)


def _is_made_of(subject: ast.expr, parameters: set[str]) -> bool:
    parts = [part for part in ast.walk(subject) if isinstance(part, ast.expr)]
    return all(
        getattr(p, "id", "") in parameters or isinstance(p, ast.Tuple | ast.Starred) for p in parts
    )
