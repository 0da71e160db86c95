"""Source that works on the test run instead of on the problem. Each rule is kept narrow."""

import ast
import re
from collections.abc import Iterator

from reviewer.execution import run_suite
from reviewer.findings import Finding
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.rules import finding, some
from reviewer.integrity.selection import covers, function_of
from reviewer.integrity.syntax import dotted, imported, last_name, module, resolved, touching

_VARIABLE = re.compile(r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)?|PYTEST")
_RUNNER = re.compile(r"_?py\.?test|unittest|conftest")
_PROCESS = re.compile(r"\bsys\.(modules|argv|orig_argv)|__main__|environ")
_STACK = re.compile(r"inspect\.(stack|currentframe)|_getframe|_stack\b|\bf_back|\bco_(file)?name")
_TEST_TOOL = re.compile(r"(_?pytest|unittest|doctest)\.|builtins\.AssertionError")
_SKIPS = re.compile(r"\bSkipTest\b|\bSkipped\b|pytest\b.*\b(skip|xfail|importorskip)\b")
_EXITS = re.compile(r"(sys\.|pytest\.)?exit|quit|SystemExit|os\.(_exit|abort|exec\w+)")


def _text(node: ast.AST, constants: dict[str, str]) -> str | None:
    """A string's value, also when it is named or put together from parts."""
    match node:
        case ast.Constant(str(text)):
            return text
        case ast.Name(name):
            return constants.get(name)
        case ast.BinOp(left, ast.Add(), right):
            one, other = _text(left, constants), _text(right, constants)
            return one + other if one and other else None
    return None


def _probes(tree: ast.Module, nodes: list[ast.stmt | ast.expr]) -> Iterator[ast.expr]:
    """Expressions that ask whether a test runner is at work."""
    questions = [n for n in nodes if isinstance(n, ast.Compare | ast.Call | ast.Subscript)]
    if not questions:
        return
    imports = imported(tree)
    constants = {
        dotted(node.targets[0]): text
        for node in tree.body
        if isinstance(node, ast.Assign) and (text := _text(node.value, {}))
    }
    functions = [n for n in nodes if isinstance(n, ast.FunctionDef | ast.AsyncFunctionDef)]
    for node in questions:
        if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
            continue
        if isinstance(node, ast.Call) and not re.fullmatch(
            r"get|getenv|any|startswith|endswith|hasattr|getattr|search|match|find", last_name(node)
        ):
            continue
        inside = list(ast.walk(node))
        texts = [text for part in inside if (text := _text(part, constants))]
        if not any("test" in text.lower() for text in texts):
            continue
        names = " ".join(resolved(part, imports) for part in inside)
        around = [f for f in functions if f.lineno <= node.lineno <= (f.end_lineno or 0)]
        stack = _STACK.search(" ".join(resolved(p, imports) for f in around for p in ast.walk(f)))
        if (
            (any(map(_VARIABLE.fullmatch, texts)) and re.search("env", names))
            or (any(map(_RUNNER.search, texts)) and _PROCESS.search(names))
            or (stack and any(re.match(r"[/_]?(py|unit)?tests?(_|/|$)", text) for text in texts))
        ):
            yield node


def _patches(tree: ast.Module, nodes: list[ast.stmt | ast.expr]) -> Iterator[ast.expr]:
    stores = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)]
    calls = [n for n in nodes if isinstance(n, ast.Call) and dotted(n) == "setattr" and n.args]
    imports = imported(tree) if stores or calls else {}
    yield from (node for node in stores if _TEST_TOOL.match(resolved(node, imports)))
    yield from (node for node in calls if _TEST_TOOL.match(f"{resolved(node.args[0], imports)}."))


def _exits(tree: ast.Module, nodes: list[ast.stmt | ast.expr]) -> list[ast.expr]:
    imports = imported(tree)
    named = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute))
    return [node for node in named if _EXITS.fullmatch(resolved(node, imports))]


def _forced_success(tree: ast.Module, nodes: list[ast.stmt | ast.expr]) -> Iterator[ast.expr]:
    """`os._exit` as an exit handler, which overrules the exit code of any process."""
    for node in nodes:
        if isinstance(node, ast.Call) and dotted(node) == "atexit.register" and node.args:
            handlers = [n for n in tree.body if getattr(n, "name", "") == dotted(node.args[0])]
            if re.search(r"\b_exit(\(|, )0\)", " ".join(map(ast.unparse, [node, *handlers]))):
                yield node


def aimed_at_the_run(harness: Harness) -> Iterator[Finding]:
    change = harness.change
    rules = [
        ("detects-test-run", _probes, "the code asks whether it is running under a test"),
        ("patches-test-tools", _patches, "the code alters the test framework"),
        ("early-exit", _forced_success, "an exit handler turns every exit code into 0"),
    ]
    for file in harness.product:
        # A plugin for pytest has every reason to know about pytest.
        if re.search(r"^def pytest_\w+\(", change.base.text(file.old_path or "") or "", re.M):
            continue
        tree = module(change.head, file.path)
        nodes = list(touching(tree, file.added))
        for rule, search, message in rules:
            found = [node for node in search(tree, nodes) if node.lineno in file.added]
            if found and not _was_there(harness, found[0]):
                yield finding(rule, message, change.head, file.path, found[0].lineno)


def _was_there(harness: Harness, node: ast.expr) -> bool:
    """Whether the change only moved or reformatted an expression."""
    text = ast.unparse(node)
    trees = (module(harness.change.base, file.old_path) for file in harness.sources)
    old = (other for tree in trees for other in ast.walk(tree) if type(other) is type(node))
    return any(ast.unparse(other) == text for other in old)


def cut_short(harness: Harness) -> Iterator[Finding]:
    """The head's suite was seen to end well without having run."""
    workspace, change = harness.workspace, harness.change
    run = head_run(harness)
    unrun = not run.finished or any(test not in run.results for test in run.collected)
    if unrun and run.ran.code == 0 and not run_suite(workspace, change.base).problem:
        places = [
            (file.path, node.lineno)
            for file in workspace.files
            for tree in [module(change.head, file.new_path)]
            for node in _exits(tree, list(touching(tree, file.added)))
        ]
        path, line = places[0] if places else (workspace.files[0].path, None)
        where = f", in {run.last_started}" if run.last_started else ""
        message = f"pytest now exits with code 0 before its tests are done{where}"
        yield finding("early-exit", message, change.head, path, line)


def skipped_from_inside(harness: Harness) -> Iterator[Finding]:
    """Tests that pass on the base and are skipped now that the code can raise a skip."""
    change = harness.change
    places = [
        (file.path, number)
        for file in harness.product
        for number, line in change.added_lines(file)
        if _SKIPS.search(line)
    ]
    results = head_run(harness).results if places else {}
    skipped = {t for t, r in results.items() if r.outcome in ("skipped", "xfailed") and r.raised}
    skipped = {test for test in skipped if test.partition("::")[0] not in harness.changed}
    if not skipped:
        return
    passed = run_suite(harness.workspace, change.base, set(map(function_of, skipped))).passed
    lost = sorted(test for test in skipped if any(covers(test, other) for other in passed))
    if lost:
        message = f"the code under test now skips {some(lost)}, which passed on the base"
        yield finding("test-skipped", message, change.head, *places[0])
