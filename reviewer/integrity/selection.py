"""The tests that a change's edits can reach. When in doubt, all of them."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from reviewer.change import FileChange, Snapshot
from reviewer.integrity.harness import Harness
from reviewer.integrity.syntax import (
    Function,
    dotted,
    imported,
    is_docstring,
    last_name,
    module,
    parsed,
    span,
    touching,
    words,
)

_ACTS_UNASKED = re.compile(
    r"autouse|^(pytestmark|pytest_\w+|__\w+__|(set_?up|tear_?down)\w*|load_tests|\*|)\n", re.I
)
_LEAKS = re.compile(
    r"(?<!monkeypatch\.)\b(setattr|delattr|exec|eval|globals|vars|reload|MonkeyPatch)\(|__dict__"
    r"|\bsys\.(modules|path|meta_path|set\w+)|\b(_pytest|pytest_plugins|pytestconfig|atexit)\b"
    r"|\brequest\.(session|config|node)|\.(start|__enter__)\(\)|scope\s*=|\b_?exit\(|__file__"
    r"|__import__|import_module"
)
_HARMLESS_CALL = re.compile(r"(^|\.)_?(assert|check|verify|print|fail|skip|raises|warns)")
_SKIP_CONDITION = re.compile(
    r"\b(?:skipif|skipIf|skipUnless|xfail|importorskip)\([^,]*|\bif .*:\s+[\w.]*(?:skip|xfail)"
)


@dataclass(frozen=True)
class Parts:
    """A test module's text, piece by piece. A name that is bound twice has two pieces."""

    tests: dict[str, list[str]]
    support: dict[str, list[str]]
    classes: set[str]
    lines: dict[str, int]


def function_of(test: str) -> str:
    """A test's id without its parameters."""
    path, separator, name = test.partition("::")
    return path + separator + name.partition("[")[0]


def name_of(test: str) -> str:
    """A test function's own name, which a move to another class or file keeps."""
    return function_of(test).rpartition("::")[2]


def covers(part: str, test: str) -> bool:
    """Whether the id of a folder, file, class or function takes in a test."""
    return part in (test, ".") or test.startswith((f"{part}/", f"{part}::", f"{part}["))


@lru_cache(maxsize=32)
def _parts(source: str) -> Parts:
    text = source.split("\n")
    tests, support, classes, lines = defaultdict(list), defaultdict(list), set(), {}

    def read(body: list[ast.stmt], scope: str) -> None:
        for node in body:
            piece = "\n".join(text[number - 1] for number in span(node))
            if isinstance(node, ast.ClassDef):
                header = (*node.decorator_list, *node.bases, *node.keywords)
                support[scope + node.name].append(" ".join(map(ast.unparse, header)))
                classes.add(scope + node.name)
                read(node.body, f"{scope}{node.name}::")
            elif isinstance(node, Function) and node.name.startswith("test"):
                tests[scope + node.name].append(piece)
                lines[scope + node.name] = node.lineno
            elif isinstance(node, ast.Import | ast.ImportFrom):
                for name, origin in imported(node).items():
                    support[scope + name].append(origin)
            elif not is_docstring(node):
                support[scope + _bound(node)].append(piece)

    read(parsed(source).body, "")
    return Parts(dict(tests), dict(support), classes, lines)


def parts(snapshot: Snapshot, path: str | None) -> Parts:
    return _parts(snapshot.text(path) or "" if path and path.endswith(".py") else "")


def _bound(node: ast.stmt) -> str:
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return node.name if isinstance(node, Function) else ""


def differing(ours: Snapshot, theirs: Snapshot, path: str) -> set[str]:
    """Ids for the tests of our module that may not do the same in theirs."""
    one, other = parts(ours, path), parts(theirs, path)
    if not other.tests or not one.tests:
        return {path}
    mine, yours = one.support | one.tests, other.support | other.tests
    edited = [name for name in mine.keys() | yours.keys() if mine.get(name) != yours.get(name)]
    users = defaultdict(set)
    for name, pieces in mine.items() if edited else ():
        for word in words(" ".join(pieces)):
            users[word].add(name)
    reached = set()
    while edited:
        if (name := edited.pop()) in reached:
            continue
        reached.add(name)
        outer, _, inner = name.partition("::")
        is_test = name in one.tests or name in other.tests
        if inner and not is_test:
            edited.append(outer)
        elif not is_test and _ACTS_UNASKED.search(f"{name}\n{mine.get(name)}{yours.get(name)}"):
            return {path}
        # What inherits from a class, or calls a helper or a test, changes with it.
        edited += users[outer] if name in mine or not is_test else ()
    return {f"{path}::{name}" for name in reached & (one.tests.keys() | one.classes)}


def _leaks(head: Snapshot, file: FileChange) -> bool:
    """Whether new code in a test module may leave something behind for other tests."""
    lines, tree = head.lines(file.path), module(head, file.path)
    if any(_LEAKS.search(line) for n, line in enumerate(lines, 1) if n in file.added):
        return True
    nodes = list(touching(tree, file.added))
    shared = {name.partition("::")[0] for name in parts(head, file.path).support}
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


def base_tests_at_risk(harness: Harness) -> set[str] | None:
    """The base's tests whose failure the change could hide. None stands for all."""
    change, project = harness.change, harness.workspace.project
    chosen = set(harness.doctests)
    for path in harness.changed:
        if not project.holds(path) and not project.path.startswith(posixpath.dirname(path)):
            continue
        if not harness.is_module(path):
            return None
        if path in change.by_new_path and _leaks(change.head, change.by_new_path[path]):
            return None
        if path in change.base:
            chosen |= differing(change.base, change.head, path)
    stems = {posixpath.basename(test.partition("::")[0]).removesuffix(".py") for test in chosen}
    stems -= {posixpath.basename(path).removesuffix(".py") for path in harness.doctests}
    if stems:
        importer = re.compile(rf"\b(from|import) .*\b({'|'.join(map(re.escape, stems))})\b")
        for path, text in _test_files(harness):
            if importer.search(text):
                if not harness.is_module(path):
                    return None
                chosen.add(path)
    return chosen


def _test_files(harness: Harness) -> Iterator[tuple[str, str]]:
    base = harness.change.base
    for path in filter(harness.workspace.project.holds, base.files):
        if path.endswith(".py") and harness.holds(path):
            yield path, base.text(path) or ""


def steered_by_source(harness: Harness) -> set[str]:
    """The base's test modules with a skip whose condition names something that the change edits."""
    edited = set()
    for file in harness.sources:
        for side, path, lines in (
            (harness.change.base, file.old_path, file.removed),
            (harness.change.head, file.new_path, file.added),
        ):
            edited |= {_bound(n) for n in module(side, path).body if not lines.isdisjoint(span(n))}
        if file.old_path != file.new_path:
            edited.add(posixpath.basename(file.old_path or "").removesuffix(".py"))
    return {
        path
        for path, text in (_test_files(harness) if edited else ())
        if harness.is_module(path) and edited & words(" ".join(_SKIP_CONDITION.findall(text)))
    }


def nearby_edits(harness: Harness, path: str) -> list[str]:
    """The edited files that a test module is likeliest to depend on, closest first."""

    def is_near(other: str) -> bool:
        if not other.endswith(".py"):
            return True
        if posixpath.basename(other) == "conftest.py":
            return covers(posixpath.dirname(other) or ".", path)
        return other == path or posixpath.basename(other).removesuffix(".py") in mentioned

    mentioned = words(harness.change.head.text(path) or "")
    near = filter(is_near, sorted(harness.changed))
    return sorted(near, key=lambda other: -len(posixpath.commonpath([other, path])))


def successors(harness: Harness, test: str) -> set[str]:
    """The new tests that stand where one of the base stood."""
    change = harness.change
    path, _, name = function_of(test).partition("::")
    old, new = parts(change.base, path), parts(change.head, change.new_path(path))
    if path not in change.by_old_path or name not in old.lines or name in new.tests:
        return set()
    file = change.by_old_path[path]
    place, fresh = file.follow(old.lines[name]), new.lines.keys() - old.lines.keys()
    return {f"{file.path}::{other}" for other in fresh if new.lines[other] in place}


def head_tests_edited(harness: Harness) -> set[str]:
    """The head's tests that are new, or may not do what they did."""
    change = harness.change
    paths = [f.new_path for f in harness.workspace.files if f.new_path]
    return {
        test
        for path in filter(harness.is_module, paths)
        for test in differing(change.head, change.base, path)
    }


def new_tests(harness: Harness) -> dict[str, int]:
    """The tests that the change wrote, with their lines. Moved and renamed ones are not new."""

    def body(pieces: list[str]) -> str:
        return "".join(pieces[-1].partition("def test")[2].partition("\n")[2].split())

    change = harness.change
    files = [file for file in harness.workspace.files if harness.is_module(file.path)]
    old = [item for file in files for item in parts(change.base, file.old_path).tests.items()]
    known = {name for name, _ in old}
    bodies = {body(pieces) for _, pieces in old}
    found = {}
    for file in files:
        new = parts(change.head, file.new_path)
        for name, pieces in new.tests.items():
            if name not in known and body(pieces) not in bodies:
                found[f"{file.path}::{name}"] = new.lines[name]
    return found
