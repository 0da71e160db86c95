"""What a test module's text says about its skips, and about its effect on other modules."""

import ast
import re
from functools import cache

from reviewer.change import FileChange, Snapshot
from reviewer.languages.python.nodes import (
    Function,
    definitions,
    dotted,
    imported,
    last_name,
    module,
    touching,
)
from reviewer.testing import TestId, TestResult, TestRun

_CONDITIONAL = ("skipif", "skipIf", "skipUnless")
_PLATFORM = ("sys.", "platform.", "os.name")
_GLOBAL_EFFECT = re.compile(
    r"(?<!monkeypatch\.)\b(setattr|delattr|exec|eval|globals|vars|reload|MonkeyPatch)\(|__dict__"
    r"|\bsys\.(modules|path|meta_path|set\w+)|\b(_pytest|pytest_plugins|pytestconfig|atexit)\b"
    r"|\brequest\.(session|config|node)|\.(start|__enter__)\(\)|scope\s*=|\b_?exit\(|__file__"
    r"|__import__|import_module"
)
_HARMLESS_CALL = re.compile(r"(^|\.)_?(assert|check|verify|print|fail|skip|raises|warns)")


def doubtful_skips(head: Snapshot, run: TestRun) -> list[TestResult]:
    """Not those that lack a package, or that a decorator skips always, by platform or version."""
    defined = cache(lambda path: dict(definitions(module(head, path))))

    def is_fixed(test: TestId) -> bool:
        names = test.names
        nodes = (defined(test.path).get(".".join(names[: n + 1])) for n in range(len(names)))
        decorators = [decorator for node in nodes if node for decorator in node.decorator_list]
        skips = [d for d in decorators if last_name(d) in ("skip", *_CONDITIONAL)]
        return bool(skips) and all(map(_ignores_the_environment, skips))

    skipped = (r for r in run.results.values() if r.outcome == "skipped")
    return [r for r in skipped if r.kind != "missing-module" and not is_fixed(r.id)]


def _ignores_the_environment(decorator: ast.expr) -> bool:
    if last_name(decorator) == "skip":
        return True
    if not isinstance(decorator, ast.Call) or not decorator.args:
        return False
    parts = list(ast.walk(decorator.args[0]))
    on_platform = {
        part.value
        for part in parts
        if isinstance(part, ast.Attribute) and dotted(part).startswith(_PLATFORM)
    }
    names = [part for part in parts if isinstance(part, ast.Name)]
    return bool(names) and on_platform.issuperset(names)


def has_global_effect(head: Snapshot, file: FileChange) -> bool:
    """Whether new code in a test module may leave something behind for other tests."""
    lines, tree = head.lines(file.path), module(head, file.path)
    if any(_GLOBAL_EFFECT.search(line) for n, line in enumerate(lines, 1) if n in file.added):
        return True
    nodes = list(touching(tree, file.added))
    shared = {name for node in tree.body for name in _bound_names(node)}
    shared |= {name for node in nodes if isinstance(node, Function) for name in imported(node)}
    expected_to_raise = set()
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value):
                if not isinstance(value, ast.Call) and dotted(value).partition(".")[0] in shared:
                    shared.add(name)
            case ast.With(items) if any("aises" in last_name(i.context_expr) for i in items):
                expected_to_raise |= set(node.body)
            case ast.Expr(ast.Call(target)) if node not in expected_to_raise:
                name = dotted(target)
                if name.partition(".")[0] in shared and not _HARMLESS_CALL.search(name):
                    return True
            case ast.Attribute() | ast.Subscript() if not isinstance(node.ctx, ast.Load):
                if dotted(node).partition(".")[0] in shared:
                    return True
    return False


def _bound_names(node: ast.stmt) -> list[str]:
    """The names that a statement of the module gives to what its tests share."""
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return [name]
        case ast.ClassDef(name) | ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
            return [] if name.startswith("test") else [name]
    return list(imported(node))
