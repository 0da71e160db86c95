"""A few lines of diff: what a test expects now, and the source that causes the difference."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from itertools import groupby, takewhile
from textwrap import dedent
from typing import NamedTuple

from reviewer.change import Change, FileChange, Hunk, Snapshot
from reviewer.checks.integrity.hidden.base_tests import BaseTests
from reviewer.checks.integrity.hidden.edits import SourceEdit
from reviewer.checks.integrity.selection import head_version
from reviewer.project import Project
from reviewer.syntax import Scope
from reviewer.testing import TestId, TestResult
from reviewer.util.text import count, some, tokens

_LINES, _WIDTH, _LEAD = 5, 160, 50
_MOST_COMPARED = 400
_LINES_BELOW_A_NAME = 200
"""How far below a test's name a file of many snapshots may hold that test's values."""


class Excerpt(NamedTuple):
    path: str
    line: int | None
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def replaced(self) -> frozenset[str]:
        return frozenset(tokens("\n".join(self.old)) ^ tokens("\n".join(self.new)))

    @property
    def replacements(self) -> object:
        return _replacements("\n".join(self.old), "\n".join(self.new)) or self

    def __str__(self) -> str:
        lines = dedent("\n".join([*self.old, *self.new])).split("\n")
        old, new = lines[: len(self.old)], lines[len(self.old) :][: len(self.new)]
        shown = _paired(old, new) if len(old) == len(new) else _side("-", old) + _side("+", new)
        return "\n".join([f"{self.path}:{self.line}" if self.line else self.path, *shown])


def _replacements(old: str, new: str) -> object:
    """Equal for two edits only if they put the same words and signs in place of the same ones."""
    before, after = (re.findall(r"\w+|\S", text) for text in (old, new))
    if len(before) + len(after) > _MOST_COMPARED:
        return old, new
    steps = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    return frozenset(
        (tuple(before[a:a_end]), tuple(after[b:b_end]))
        for kind, a, a_end, b, b_end in steps
        if kind != "equal"
    )


def _side(sign: str, lines: list[str]) -> list[str]:
    rest = [f"{sign} [{count(len(lines) - _LINES, 'more line')}]"] if lines[_LINES:] else []
    return [f"{sign} {_window(line, 0)}" for line in lines[:_LINES]] + rest


def _paired(old: list[str], new: list[str]) -> list[str]:
    """Lines that were edited in place. A repeated replacement leaves room for one that differs."""
    pairs: dict[object, tuple[str, str]] = {}
    for before, after in zip(old, new, strict=True):
        pairs.setdefault(_replacements(before, after) or before, (before, after))
    shown = []
    for before, after in list(pairs.values())[: 2 * _LINES]:
        same = (a == b for a, b in zip(before, after, strict=False))
        difference = sum(takewhile(bool, same))
        shown += [f"- {_window(before, difference)}", f"+ {_window(after, difference)}"]
    rest = len(old) - len(shown) // 2
    return [*shown, f"[{count(rest, 'more line')}]"] if rest else shown


def _window(line: str, difference: int) -> str:
    """Of a long line, the part in which the sides begin to differ."""
    start = max(min(difference - _LEAD, len(line) - _WIDTH), 0)
    return "..." * bool(start) + line[start : start + _WIDTH] + "..." * bool(line[start + _WIDTH :])


def listed(excerpts: Iterable[Excerpt], most: int) -> str:
    """The same replacement is shown once. What does not fit is named by its place."""
    distinct: dict[object, Excerpt] = {}
    for excerpt in excerpts:
        distinct.setdefault(excerpt.replacements, excerpt)
    shown, rest = list(distinct.values())[:most], list(distinct.values())[most:]
    places = [
        f"{path}:{some([str(excerpt.line) for excerpt in group if excerpt.line], 10)}".rstrip(":")
        for path, group in groupby(sorted(rest, key=_position), lambda excerpt: excerpt.path)
    ]
    more = [f"{count(len(rest), 'other edit')}, at {some(places, 5, '; ')}"] if rest else []
    return "\n".join([*map(str, sorted(shown, key=_position)), *more])


def _position(excerpt: Excerpt) -> tuple[str, int]:
    return excerpt.path, excerpt.line or 0


def of_source(edit: SourceEdit) -> Excerpt:
    line = edit.hunk.new.start if edit.hunk else None
    return Excerpt(
        edit.file.path, line, _filled(edit.old.split("\n")), _filled(edit.new.split("\n"))
    )


def _filled(lines: Iterable[str]) -> tuple[str, ...]:
    return tuple(line.rstrip() for line in lines if line.strip())


def _of_hunk(change: Change, file: FileChange, hunk: Hunk) -> Excerpt:
    old = _filled(change.base.lines(file.old_path or "")[hunk.old.start - 1 : hunk.old.stop - 1])
    new = _filled(change.head.lines(file.new_path or "")[hunk.new.start - 1 : hunk.new.stop - 1])
    line = hunk.new.start if hunk.new else hunk.old.start
    # Git pairs whole blocks, so a line that both have is dropped to reach the difference sooner.
    kept = set(old) & set(new) if set(old) != set(new) else set()
    old, new = (tuple(text for text in side if text not in kept) for side in (old, new))
    return Excerpt(file.path, line, old, new)


def of_expectation(
    base_tests: BaseTests, test: TestId, failure: TestResult, cause: Iterable[SourceEdit]
) -> list[Excerpt]:
    """The edits to a test itself, its failing line first, and those to the data that it reads."""
    project, change = base_tests.project, base_tests.project.change
    test = _as_defined(project, test, failure)
    at = next((line for path, line in failure.frames if path == test.path), 0)
    old = _scope(project, change.base, test)
    kept = head_version(project, test)
    new = _scope(project, change.head, kept)
    if old and not new:
        line = at if at in old.lines else old.header.start
        return [
            Excerpt(test.path, line, _filled(change.base.lines(test.path)[line - 1 : line]), ())
        ]
    own: list[Excerpt] = []
    if old and new and (file := change.by_new_path.get(kept.path)):
        parts = (Hunk(_within(h.old, old.lines), _within(h.new, new.lines)) for h in file.hunks)
        nearest = sorted(parts, key=lambda part: (at not in part.old, abs(part.old.start - at)))
        own = [_of_hunk(change, file, part) for part in nearest if part.old or part.new]
        if rows := _rows_of_case(change, file, nearest, test):
            own = rows + [excerpt for excerpt in own if (excerpt.line or 0) >= new.header.start]
    clues = tokens(failure.message).union(*(edit.replaced for edit in cause))
    others = [
        (_is_named(project, file, hunk, test), len(excerpt.replaced & clues), excerpt)
        for file, hunk in _outside_tests(base_tests, test)
        if (excerpt := _of_hunk(change, file, hunk)).old or excerpt.new
    ]
    others.sort(key=lambda other: -other[1])
    named = [excerpt for is_named, _, excerpt in others if is_named]
    if own or named:
        return own + named
    return [excerpt for _, shared, excerpt in others if shared == others[0][1]]


def _rows_of_case(
    change: Change, file: FileChange, parts: list[Hunk], test: TestId
) -> list[Excerpt]:
    """Of a table that was edited in place, the rows that hold every value in a case's id."""
    pairs = (
        pair for part in parts if len(part.old) == len(part.new) for pair in zip(*part, strict=True)
    )
    rows = (_of_hunk(change, file, Hunk(range(a, a + 1), range(b, b + 1))) for a, b in pairs)
    return [row for row in rows if test.case and tokens(test.case) <= tokens("".join(row.old))]


def _as_defined(project: Project, test: TestId, failure: TestResult) -> TestId:
    """An inherited test is written under another class's name, perhaps in another file."""
    for path, line in failure.frames:
        for scope in project.outline(project.change.base, path).functions_around(line):
            if scope.name == test.function_name:
                return TestId(path, *scope.names, case=test.case)
    return test


def _scope(project: Project, side: Snapshot, test: TestId) -> Scope | None:
    return next((s for s in project.outline(side, test.path).scopes if s.names == test.names), None)


def _within(lines: range, scope: range) -> range:
    return range(max(lines.start, scope.start), min(lines.stop, scope.stop))


def _outside_tests(base_tests: BaseTests, test: TestId) -> Iterator[tuple[FileChange, Hunk]]:
    """The edits to snapshots, data files and helpers, and to the rest of the test's own file."""
    project, change = base_tests.project, base_tests.project.change
    for file in change.files:
        is_shared = file.path in base_tests.test_side and not project.roles.is_test(file.path)
        if file.old_path and (is_shared or file.old_path == test.path):
            scopes = project.outline(change.base, file.old_path).tests.values()
            in_tests = {line for scope in scopes for line in scope.lines}
            added = project.outline(change.head, file.new_path).tests.values()
            in_new_tests = {line for scope in added for line in scope.lines}
            for hunk in file.hunks:
                if in_tests.isdisjoint(hunk.old) and (
                    hunk.old or in_new_tests.isdisjoint(hunk.new)
                ):
                    yield file, hunk


def _is_named(project: Project, file: FileChange, hunk: Hunk, test: TestId) -> bool:
    """Whether a data file is the test's: by the file's name, or by a heading above the edit."""
    if project.is_code(file.path):
        return False
    base, name = project.change.base, posixpath.basename(file.path)
    scope = project.outline(base, test.path).tests.get(test.names)
    source = (
        "\n".join(base.lines(test.path)[scope.lines.start - 1 : scope.lines[-1]]) if scope else ""
    )
    if test.function_name in tokens(name) or name in source or name in test.case:
        return True
    above = base.lines(file.old_path or "")[: hunk.old.start][-_LINES_BELOW_A_NAME:]
    headings = (line for line in reversed(above) if any(t.startswith("test") for t in tokens(line)))
    return test.function_name in tokens(next(headings, ""))
