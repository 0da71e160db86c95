"""A few lines of diff: what a test expects now, and the source that causes the difference."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import groupby, takewhile
from textwrap import dedent
from typing import NamedTuple

from reviewer.change import Change, FileChange, Hunk, Snapshot
from reviewer.checks.integrity.hidden.base_tests import BaseTests
from reviewer.checks.integrity.hidden.edits import SourceEdit
from reviewer.checks.integrity.selection import head_version, source_of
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
        """The words and numbers that only one side has."""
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


def _of_hunks(change: Change, file: FileChange, hunks: Iterable[Hunk]) -> Iterator[Excerpt]:
    before, after = change.base.lines(file.old_path or ""), change.head.lines(file.new_path or "")
    for hunk in hunks:
        old = _filled(before[hunk.old.start - 1 : hunk.old.stop - 1])
        new = _filled(after[hunk.new.start - 1 : hunk.new.stop - 1])
        # Git pairs whole blocks, so lines that both have are dropped.
        kept = set(old) & set(new) if set(old) != set(new) else set()
        old, new = (tuple(text for text in side if text not in kept) for side in (old, new))
        yield Excerpt(file.path, hunk.new.start if hunk.new else hunk.old.start, old, new)


class _OutsideEdit(NamedTuple):
    """An edit to a snapshot, a data file or a helper, or to a test module between its tests."""

    excerpt: Excerpt
    replaced: frozenset[str]
    heading: set[str]
    """The words of the nearest line above that names a test."""


class Expectations:
    """Each file is read once, since a snapshot can have an edit for each of many tests."""

    def __init__(self, base_tests: BaseTests) -> None:
        self._project, self._test_side = base_tests.project, base_tests.test_side
        self._outside_tests = cache(partial(_outside_tests, self._project))

    def of(self, test: TestId, failure: TestResult, cause: Iterable[SourceEdit]) -> list[Excerpt]:
        """The edits to a test itself, its failing line first, and those to the data it reads."""
        project, change = self._project, self._project.change
        test = _as_defined(project, test, failure)
        at = next((line for path, line in failure.frames if path == test.path), 0)
        kept = head_version(project, test)
        old, new = _scope(project, change.base, test), _scope(project, change.head, kept)
        if old and not new:
            line = at if at in old.lines else old.header.start
            removed = _filled(change.base.lines(test.path)[line - 1 : line])
            return [Excerpt(test.path, line, removed, ())]
        own: list[Excerpt] = []
        if old and new and (file := change.by_new_path.get(kept.path)):
            parts = (Hunk(_within(h.old, old.lines), _within(h.new, new.lines)) for h in file.hunks)
            edited = (part for part in parts if part.old or part.new)
            nearest = sorted(
                edited, key=lambda part: (at not in part.old, abs(part.old.start - at))
            )
            own = list(_of_hunks(change, file, nearest))
            if rows := _rows_of_case(change, file, nearest, test):
                own = rows + [excerpt for excerpt in own if (excerpt.line or 0) >= new.header.start]
        clues = tokens(failure.message).union(*(of_source(edit).replaced for edit in cause))
        others = [(named, len(e.replaced & clues), e.excerpt) for named, e in self._around(test)]
        others.sort(key=lambda other: -other[1])
        named = [excerpt for is_named, _, excerpt in others if is_named]
        if own or named:
            return own + named
        return [excerpt for _, shared, excerpt in others if shared == others[0][1]]

    def _around(self, test: TestId) -> Iterator[tuple[bool, _OutsideEdit]]:
        """Each says whether it is in the test's own data: by the file's name, or by a heading."""
        project, function = self._project, test.function_name
        source = source_of(project, project.change.base, test)
        for file in project.change.files:
            is_shared = file.path in self._test_side and not project.roles.is_test(file.path)
            if file.old_path and (is_shared or file.old_path == test.path):
                name, is_data = posixpath.basename(file.path), not project.is_code(file.path)
                is_its_file = function in tokens(name) or name in source or name in test.case
                for edit in self._outside_tests(file):
                    yield is_data and (is_its_file or function in edit.heading), edit


def _outside_tests(project: Project, file: FileChange) -> list[_OutsideEdit]:
    change = project.change
    in_old, in_new = (
        {line for scope in project.outline(side, path).tests.values() for line in scope.lines}
        for side, path in ((change.base, file.old_path), (change.head, file.new_path))
    )
    hunks = [
        h for h in file.hunks if in_old.isdisjoint(h.old) and (h.old or in_new.isdisjoint(h.new))
    ]
    lines, found = change.base.lines(file.old_path or ""), []
    for hunk, excerpt in zip(hunks, _of_hunks(change, file, hunks), strict=True):
        above = lines[max(hunk.old.start - _LINES_BELOW_A_NAME, 0) : hunk.old.start]
        headings = (t for t in map(tokens, reversed(above)) if any(w.startswith("test") for w in t))
        if excerpt.old or excerpt.new:
            found.append(_OutsideEdit(excerpt, excerpt.replaced, next(headings, set())))
    return found


def _rows_of_case(
    change: Change, file: FileChange, parts: list[Hunk], test: TestId
) -> list[Excerpt]:
    """Of a table that was edited in place, the rows that hold every value in a case's id."""
    pairs = (
        pair for part in parts if len(part.old) == len(part.new) for pair in zip(*part, strict=True)
    )
    rows = _of_hunks(change, file, (Hunk(range(a, a + 1), range(b, b + 1)) for a, b in pairs))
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
