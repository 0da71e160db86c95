"""Whether a test that a model wrote can show anything about the code."""

import ast
import re
from collections.abc import Iterator

from reviewer.languages.python.nodes import Function, parse, parsed
from reviewer.testing import TestResult
from reviewer.util.text import printable

_ASSERTION = re.compile(r"assert\w*|raises|warns|deprecated_call|fail")
_EXPECTS_ERROR = re.compile(r"raises|suppress|assertRaises\w*")
_SKIP = re.compile(r"(pytest|pytest\.mark|mark|unittest)\.(skip\w*|xfail|importorskip)")


def find_tests(module: ast.AST) -> list[Function]:
    functions = (node for node in ast.walk(module) if isinstance(node, Function))
    return [function for function in functions if function.name.startswith("test")]


def unconditional_failures(test: Function) -> Iterator[ast.stmt]:
    """The statements that every run of the test reaches, and that fail whatever the code does."""
    for statement in test.body:
        if _always_fails(statement):
            yield statement
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            return


def _always_fails(statement: ast.stmt) -> bool:
    match statement:
        case ast.Assert(test=ast.Constant(value=value)):
            return not value
        case ast.Assert(test=condition):
            return not any(isinstance(node, ast.Name) for node in ast.walk(condition))
        case ast.Expr(value=ast.Call(func=function)):
            return ast.unparse(function) in ("fail", "pytest.fail", "self.fail")
    return isinstance(statement, ast.Raise)


def flaws_in_text(code: str) -> Iterator[str]:
    """What is wrong with a test file that is to be kept, going by its text alone."""
    if not (module := parse(code)):
        yield "the file is not valid Python"
        return
    if printable(code) != code:
        yield "the file has control or invisible characters"
    for node in ast.walk(module):
        if isinstance(node, ast.Attribute) and _SKIP.fullmatch(ast.unparse(node)):
            yield f"it uses {node.attr}, so a test could go green without running"
    if not (tests := find_tests(module)):
        yield "the file has no test"
    functions = (node for node in ast.walk(module) if isinstance(node, Function))
    helpers = {function.name for function in functions if _asserts(function, set())}
    for test in tests:
        if not _asserts(test, helpers):
            yield f"{test.name} asserts nothing"
        elif any(unconditional_failures(test)):
            yield f"{test.name} cannot pass, whatever the code does"


def called_name(node: ast.AST) -> str:
    """`b` for the call `a.b()`, and "" for anything that is not a call."""
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _asserts(function: Function, helpers: set[str]) -> bool:
    return any(
        (isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant))
        or isinstance(node, ast.Raise)
        or _ASSERTION.fullmatch(called_name(node))
        or called_name(node) in helpers
        for node in ast.walk(function)
    )


def proves_nothing(code: str, failure: TestResult) -> str | None:
    if "getsource" in code or "co_code" in code:
        return "it inspects the code's text instead of its behaviour"
    lines = {s.lineno for test in find_tests(parsed(code)) for s in unconditional_failures(test)}
    if failure.is_raised_by_test and failure.frames and failure.frames[-1][1] in lines:
        return "it cannot pass, whatever the code does"
    return None


def called_names(code: str) -> set[str]:
    return set(map(called_name, ast.walk(parsed(code)))) - {""}


def expects_an_error(code: str) -> bool:
    return any(
        isinstance(node, ast.ExceptHandler) or _EXPECTS_ERROR.fullmatch(called_name(node))
        for node in ast.walk(parsed(code))
    )
