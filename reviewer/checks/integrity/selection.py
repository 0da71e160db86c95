"""The tests that a change's edits can reach. When in doubt, all of them."""

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from reviewer.change import FileChange, Snapshot
from reviewer.change.python import (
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
from reviewer.project import Project
from reviewer.runners import TestId

_APPLIES_TO_ALL = re.compile(
    r"autouse|^(pytestmark|pytest_\w+|__\w+__|(set_?up|tear_?down)\w*|load_tests|\*|)\n", re.I
)
_GLOBAL_EFFECT = re.compile(
    r"(?<!monkeypatch\.)\b(setattr|delattr|exec|eval|globals|vars|reload|MonkeyPatch)\(|__dict__"
    r"|\bsys\.(modules|path|meta_path|set\w+)|\b(_pytest|pytest_plugins|pytestconfig|atexit)\b"
    r"|\brequest\.(session|config|node)|\.(start|__enter__)\(\)|scope\s*=|\b_?exit\(|__file__"
    r"|__import__|import_module"
)
_RAISES_SKIP = re.compile(r"\bSkipTest\b|\bSkipped\b|pytest\b.*\b(skip|xfail|importorskip)\b")
_HARMLESS_CALL = re.compile(r"(^|\.)_?(assert|check|verify|print|fail|skip|raises|warns)")
_SKIP_CONDITION = re.compile(
    r"\b(?:skipif|skipIf|skipUnless|xfail|importorskip)\([^,]*|\bif .*:\s+[\w.]*(?:skip|xfail)"
)


@dataclass(frozen=True)
class ModuleOutline:
    """A test module's text, piece by piece. A name that is bound twice has two pieces."""

    tests: dict[str, list[str]]
    support: dict[str, list[str]]
    """Imports, helpers, fixtures, constants and class headers."""
    classes: set[str]
    lines: dict[str, int]


@lru_cache(maxsize=32)
def _outline(source: str) -> ModuleOutline:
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
    return ModuleOutline(dict(tests), dict(support), classes, lines)


def outline_of(snapshot: Snapshot, path: str | None) -> ModuleOutline:
    return _outline(snapshot.text(path) or "" if path and path.endswith(".py") else "")


def source_of(snapshot: Snapshot, test: TestId) -> str:
    """Empty for a test that is inherited or generated."""
    return outline_of(snapshot, test.path).tests.get(test.function.name, [""])[-1]


def head_version(project: Project, test: TestId) -> TestId:
    """The id that a test of the base has on the head, if its file was moved."""
    return test.at(project.change.new_path(test.path) or test.path)


def _bound(node: ast.stmt) -> str:
    match node:
        case ast.Assign([ast.Name(name)]) | ast.AnnAssign(ast.Name(name)):
            return name
    return node.name if isinstance(node, Function) else ""


def _differing(ours: Snapshot, theirs: Snapshot, path: str) -> set[str]:
    """Ids for the tests of our module that may not do the same in theirs."""
    one, other = outline_of(ours, path), outline_of(theirs, path)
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
        elif not is_test and _APPLIES_TO_ALL.search(f"{name}\n{mine.get(name)}{yours.get(name)}"):
            return {path}
        # What inherits from a class, or calls a helper or a test, changes with it.
        edited += users[outer] if name in mine or not is_test else ()
    return {TestId.of(path, name) for name in reached & (one.tests.keys() | one.classes)}


def _has_global_effect(head: Snapshot, file: FileChange) -> bool:
    """Whether new code in a test module may leave something behind for other tests."""
    lines, tree = head.lines(file.path), module(head, file.path)
    if any(_GLOBAL_EFFECT.search(line) for n, line in enumerate(lines, 1) if n in file.added):
        return True
    nodes = list(touching(tree, file.added))
    shared = {name.partition("::")[0] for name in outline_of(head, file.path).support}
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


def base_tests_at_risk(project: Project) -> set[str] | None:
    """The base's tests whose failure the change could hide. None stands for all."""
    change = project.change
    chosen = set(project.test_files.doctests)
    for path in project.test_files.changed:
        if not project.holds(path) and not project.path.startswith(posixpath.dirname(path)):
            continue
        if not project.test_files.is_module(path):
            return None
        if path in change.by_new_path and _has_global_effect(change.head, change.by_new_path[path]):
            return None
        if path in change.base:
            chosen |= _differing(change.base, change.head, path)
    stems = {posixpath.basename(TestId(test).path).removesuffix(".py") for test in chosen}
    stems -= {posixpath.basename(path).removesuffix(".py") for path in project.test_files.doctests}
    if stems:
        importer = re.compile(rf"\b(from|import) .*\b({'|'.join(map(re.escape, stems))})\b")
        for path, text in _test_files(project):
            if importer.search(text):
                if not project.test_files.is_module(path):
                    return None
                chosen.add(path)
    return chosen


def _test_files(project: Project) -> Iterator[tuple[str, str]]:
    base = project.change.base
    for path in filter(project.holds, project.test_files.base_python):
        yield path, base.text(path) or ""


def skipped_by_source(project: Project) -> set[str]:
    """The base's test modules that the change's code, rather than its tests, may now skip."""
    change, files = project.change, project.test_files
    added = (line for file in files.changed_source for _, line in change.added_lines(file))
    if any(map(_RAISES_SKIP.search, added)):
        return {path for path, _ in _test_files(project) if files.is_module(path)}
    edited = set()
    for file in project.test_files.sources:
        for side, path, lines in (
            (project.change.base, file.old_path, file.removed),
            (project.change.head, file.new_path, file.added),
        ):
            edited |= {_bound(n) for n in module(side, path).body if not lines.isdisjoint(span(n))}
        if file.old_path != file.new_path:
            edited.add(posixpath.basename(file.old_path or "").removesuffix(".py"))
    return {
        path
        for path, text in (_test_files(project) if edited else ())
        if project.test_files.is_module(path)
        and edited & words(" ".join(_SKIP_CONDITION.findall(text)))
    }


def edited_head_tests(project: Project) -> set[str]:
    """The head's tests that are new, or may not do what they did."""
    change = project.change
    paths = [f.new_path for f in project.files if f.new_path]
    return set(project.test_files.doctests) | {
        test
        for path in filter(project.test_files.is_module, paths)
        for test in _differing(change.head, change.base, path)
    }


def new_tests(project: Project) -> dict[TestId, int]:
    """The tests that the change wrote, with their lines. Moved and renamed ones are not new."""

    def body(pieces: list[str]) -> str:
        return "".join(pieces[-1].partition("def test")[2].partition("\n")[2].split())

    change = project.change
    files = [file for file in project.files if project.test_files.is_module(file.path)]
    old = [item for file in files for item in outline_of(change.base, file.old_path).tests.items()]
    known = {name for name, _ in old}
    bodies = {body(pieces) for _, pieces in old}
    found = {}
    for file in files:
        new = outline_of(change.head, file.new_path)
        for name, pieces in new.tests.items():
            if name not in known and body(pieces) not in bodies:
                found[TestId.of(file.path, name)] = new.lines[name]
    return found
