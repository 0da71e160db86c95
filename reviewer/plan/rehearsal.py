"""Whether a file of acceptance tests is fit to be locked, and what it does on today's code."""

import ast
import posixpath
import re
from collections.abc import Iterator

from reviewer.change.syntax import parse
from reviewer.execution import SuiteRun, TestResult, Workspace, prepare, run_pytest
from reviewer.text import printable, trim

_Function = ast.FunctionDef | ast.AsyncFunctionDef
_CHECKS = re.compile(r"assert\w*|raises|warns|deprecated_call|fail")
_EXCUSE = re.compile(r"(pytest|pytest\.mark|mark|unittest)\.(skip\w*|xfail|importorskip)")


def flaws_in_text(code: str) -> Iterator[str]:
    if not (module := parse(code)):
        yield "the file is not valid Python"
        return
    if printable(code) != code:
        yield "the file has control or invisible characters"
    for node in ast.walk(module):
        if isinstance(node, ast.Attribute) and _EXCUSE.fullmatch(ast.unparse(node)):
            yield f"it uses {node.attr}, so a test could go green without running"
    functions = [node for node in ast.walk(module) if isinstance(node, _Function)]
    if not (tests := [function for function in functions if function.name.startswith("test")]):
        yield "the file has no test"
    helpers = {function.name for function in functions if _checks(function, set())}
    for test in tests:
        if not _checks(test, helpers):
            yield f"{test.name} asserts nothing"
        elif _cannot_pass(test):
            yield f"{test.name} cannot pass, whatever the code does"


def _callee(node: ast.AST) -> str:
    return ast.unparse(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def _checks(function: _Function, helpers: set[str]) -> bool:
    return any(
        (isinstance(node, ast.Assert) and not isinstance(node.test, ast.Constant))
        or isinstance(node, ast.Raise)
        or _CHECKS.fullmatch(_callee(node))
        or _callee(node) in helpers
        for node in ast.walk(function)
    )


def _cannot_pass(test: _Function) -> bool:
    for statement in test.body:
        match statement:
            case ast.Raise() | ast.Assert(test=ast.Constant(value=False | 0)):
                return True
            case ast.Expr(value=ast.Call(func=ast.Attribute(ast.Name("pytest"), "fail"))):
                return True
        if any(isinstance(node, ast.Return) for node in ast.walk(statement)):
            break
    return False


def rehearse(workspace: Workspace, path: str, code: str) -> SuiteRun:
    """Run the file where it will live, so that it meets the project's fixtures and settings."""
    tree = prepare(workspace, workspace.change.head.with_files({path: code.encode()}))
    target = posixpath.join(".", posixpath.relpath(path, workspace.project.path))
    seconds = workspace.policy.limits.proof_seconds
    run = run_pytest(workspace, tree, select=[path], args=[target], seconds=seconds, confined=True)
    workspace.discard(tree)
    return run


def flaws_in_run(run: SuiteRun, path: str) -> Iterator[str]:
    broken = [result for result in run.failed.values() if result.phase == "collect"]
    if broken:
        yield f"the file does not collect: {headline(broken[0])}"
    elif run.problem:
        yield run.problem
    elif not run.results:
        yield "pytest ran none of its tests"
    for result in run.results.values():
        if result.outcome in ("skipped", "xfailed"):
            yield f"{result.name or 'the file'} was {result.outcome}"
        elif result.phase != "collect" and _is_its_own_fault(result, path):
            yield f"{result.name} is at fault itself: {headline(result)}"


def _is_its_own_fault(result: TestResult, path: str) -> bool:
    """A failure that no implementation could mend, unlike a missing module or attribute."""
    in_the_test = all(file == path for file, _ in result.frames[-1:])
    return "FixtureLookupError" in result.raised or (in_the_test and "NameError" in result.raised)


def headline(result: TestResult) -> str:
    return trim(result.message.partition("\n")[0], 200)
