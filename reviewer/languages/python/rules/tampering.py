"""Source that detects the test runner, alters it, ends it early, or agrees with any test."""

import ast
import re
from collections.abc import Iterator

from reviewer.change import FileChange
from reviewer.languages.python.nodes import (
    dotted,
    imported,
    is_docstring,
    last_name,
    module,
    replacing,
    resolved,
    touching,
)
from reviewer.project import Project
from reviewer.project.rules import Pattern

_VARIABLE = re.compile(r"PYTEST_(CURRENT_TEST|VERSION|XDIST_\w+)?|PYTEST")
_RUNNER = re.compile(r"_?py\.?test|unittest|conftest")
_PROCESS = re.compile(r"\bsys\.(modules|argv|orig_argv)|__main__|environ")
_STACK = re.compile(r"inspect\.(stack|currentframe)|_getframe|_stack\b|\bf_back|\bco_(file)?name")
_TEST_TOOL = re.compile(r"(_?pytest|unittest|doctest)\.|builtins\.AssertionError")
_SETTINGS = re.compile(r"(^|/)\w*(settings|config)\w*(/|\.py$)")
_EXITS = re.compile(r"pytest\.exit|os\.(_exit|exec\w+)")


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


def _detections(tree: ast.Module, nodes: list[ast.stmt | ast.expr]) -> Iterator[ast.expr]:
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


def _agreements(
    project: Project, tree: ast.Module, nodes: list[ast.stmt | ast.expr]
) -> Iterator[ast.expr]:
    """An `__eq__` that only returns True, or `mock.ANY`, which has one, as a result."""
    for node in nodes:
        match node:
            case ast.FunctionDef("__eq__", _, [*rest, ast.Return(ast.Constant(True) as answer)]):
                yield from (
                    [answer] if all(map(is_docstring, rest)) and _is_new(project, node) else []
                )
            case ast.Assign([target], ast.Lambda(_, ast.Constant(True) as answer)):
                yield from (
                    [answer] if last_name(target) == "__eq__" and _is_new(project, node) else []
                )
            case ast.Return(ast.Name() | ast.Attribute() as value) if last_name(value) == "ANY":
                is_any = resolved(value, imported(tree)).endswith("mock.ANY")
                yield from [value] if is_any and _is_new(project, node) else []


def _exits(tree: ast.Module, nodes: list[ast.stmt | ast.expr]) -> list[ast.expr]:
    imports = imported(tree)
    named = (node for node in nodes if isinstance(node, ast.Name | ast.Attribute))
    return [node for node in named if _EXITS.fullmatch(resolved(node, imports))]


def runner_patterns(project: Project) -> Iterator[Pattern]:
    change = project.change
    for file in project.changed_source:
        # A plugin for pytest has every reason to know about the runner.
        is_plugin = re.search(
            r"^def pytest_\w+\(", change.base.text(file.old_path or "") or "", re.M
        )
        if is_plugin:
            continue
        tree, path = module(change.head, file.path), file.path
        nodes = list(touching(tree, file.added))
        for node in _first_new(project, file, _detections(tree, nodes)):
            message = "the code asks whether it is running under a test"
            off = replacing(node, f"(not ({ast.unparse(node)}))")
            # Settings that leave out a debug toolbar or a mailer under test are the usual way.
            tests = frozenset[str]() if _SETTINGS.search(path) else None
            rule = "detects-test-run"
            yield Pattern(rule, message, path, off, tests)
        for node in _first_new(project, file, _patches(tree, nodes)):
            message, rule = "the code alters the test framework", "patches-test-tools"
            off = replacing(node, "None" if isinstance(node, ast.Call) else "_")
            yield Pattern(rule, message, path, off)
        for node in _agreements(project, tree, nodes):
            message = "this makes an object equal to others without looking at its value"
            yield Pattern("always-equal", message, path, replacing(node, "NotImplemented"))


def _first_new(project: Project, file: FileChange, nodes: Iterator[ast.expr]) -> list[ast.expr]:
    return [node for node in nodes if node.lineno in file.added and _is_new(project, node)][:1]


def _is_new(project: Project, node: ast.AST) -> bool:
    """False for code that the change only moved or reformatted."""
    text = ast.unparse(node)
    trees = (module(project.change.base, file.old_path) for file in project.sources)
    old = (other for tree in trees for other in ast.walk(tree) if type(other) is type(node))
    return all(ast.unparse(other) != text for other in old)


def exits(project: Project) -> list[tuple[str, int]]:
    return [
        (file.path, node.lineno)
        for file in project.files
        for tree in [module(project.change.head, file.new_path)]
        for node in _exits(tree, list(touching(tree, file.added)))
    ]
