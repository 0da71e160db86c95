"""Which edits make an old test fail, and whether any test of the head depends on them."""

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property

from reviewer.change import Snapshot
from reviewer.change.python import (
    before,
    definitions,
    is_docstring,
    module,
    spliced,
    touching,
    words,
)
from reviewer.change.syntax import parse
from reviewer.checks.integrity.base_tests import BaseTests, Failures
from reviewer.checks.integrity.edits import SourceEdit, revert, source_edits
from reviewer.checks.integrity.names import NameDiff
from reviewer.checks.integrity.runs import Outcomes, functions, is_selected, run_head, run_tests
from reviewer.checks.integrity.selection import edited_head_tests
from reviewer.runners import TestId, TestResult

MOST_SEARCH_RUNS = 16
"""After these, a cause is every edit that has not been ruled out."""
_QUICK_SECONDS = 3


@dataclass(frozen=True)
class Cause:
    tests: list[TestId]
    edits: list[SourceEdit]
    """Reverting these makes the tests pass. Empty if they were not looked for."""
    pinned_by: Set[TestId]
    """The head's tests that fail once the edits are reverted."""


class CauseSearch:
    """All its runs use the base with the change's renames applied, in tests and code alike."""

    def __init__(self, base_tests: BaseTests) -> None:
        self._base_tests, self._project = base_tests, base_tests.project
        self._names, self._head = base_tests.names, base_tests.project.change.head
        self.base = self._names.renamed()
        edits = source_edits(self._project, self.base)
        self._edits = [edit for edit in edits if edit.file.path not in base_tests.test_side]
        self._entered: dict[TestId, set[tuple[str, str]]] = defaultdict(set)
        self._searched: set[str] = set()
        self._noticed: dict[bool, set[TestId]] = {}

    def old_tests(self, code: Snapshot, tests: Set[TestId], attempt: int = 1) -> Outcomes:
        """Their failures have no useful message: formatting those can take most of a run."""
        snapshot = self._base_tests.combine(tests=self.base, code=code)
        observers = self._names.observer(follow_moves=True)
        select = functions(tests)
        return run_tests(self._project, snapshot, select, observers, attempt, outcomes_only=True)

    def retry(self, tests: Set[TestId]) -> Outcomes:
        """Run old tests on the head's code again, and note the edited functions that they call."""
        if new_tests := edited_head_tests(self._project):
            self._project.tests.prefetch(lambda: self._new_tests(self.base, new_tests))
        edited = sorted({(edit.file.path, edit.function) for edit in self._edits if edit.function})
        places: dict[str, dict[str, int]] = defaultdict(dict)
        for number, (path, name) in enumerate(edited):
            body = dict(definitions(module(self._head, path)))[name].body
            first = next((node for node in body if not is_docstring(node)), body[0])
            places[path][f"{first.lineno}:{first.col_offset}"] = number
        observers = self._names.observer(follow_moves=True)
        observers["demur_lines"] = {"places": dict(places), "every_test": True}
        snapshot = self._base_tests.combine(tests=self.base, code=self._head)
        run = run_tests(self._project, snapshot, functions(tests), observers, attempt=2)
        for event in run.events:
            match event:
                case {"kind": "reached", "probe": int(n), "test": str(test)} if n < len(edited):
                    self._entered[TestId.parse(test, self._project.path).function].add(edited[n])
        return run.required("the base's tests on this code")

    def removed_with_a_definition(self, tests: Set[TestId]) -> set[TestId]:
        """Tests that pass once deleted definitions are back, with the lines that register them."""
        if not tests or not any(name.kind == "definition" for name in self._names.lost):
            return set()
        removals = [
            edit
            for edit in self._edits
            if (not edit.file.new_path or (edit.hunk and edit.file.path.endswith(".py")))
            and not edit.function
            and _only_removes(edit)
        ]
        if not removals:
            return set()
        return set(filter(self.old_tests(self._reverted(removals), tests).passes, tests))

    def causes(self, failures: Failures, searchable: Set[TestId]) -> Iterator[Cause]:
        if not (self._noticing(whole=False) or self._noticing(whole=True)):
            # No test tells the two sides apart, so no test depends on any one edit.
            alike = defaultdict(list)
            for test in failures:
                alike[frozenset(self._entered[test.function]) or test.path].append(test)
            yield from (Cause(tests, [], set()) for tests in alike.values())
            return
        left = [test for test in failures if test in searchable]
        rest = [test for test in failures if test not in searchable]
        is_quick = sum(result.seconds for result in failures.values()) < _QUICK_SECONDS
        while left and len(self._searched) < MOST_SEARCH_RUNS:
            first, *others = left
            edits = self._find(first, set(left) if is_quick else {first})
            if others and len(edits) < len(self._edits):
                run = self.old_tests(self._reverted(edits), set(left))
                others = list(filter(run.passes, others))
            yield Cause([first, *others], edits, self._pinned_by(edits))
            explained = {first, *others}
            left = [test for test in left if test not in explained]
        if left + rest:
            yield Cause(left + rest, [], self._pinned_by(self._edits))

    def _reverted(self, edits: list[SourceEdit]) -> Snapshot:
        return revert(self._head, self.base, edits)

    def _find(self, test: TestId, select: Set[TestId]) -> list[SourceEdit]:
        """A smallest set of edits whose reversal makes the test pass, found by halving."""
        prefetch = self._project.tests.prefetch

        def passes(edits: list[SourceEdit]) -> bool:
            if len(self._searched) >= MOST_SEARCH_RUNS:
                return False
            code = self._reverted(edits)
            paths = {edit.file.path for edit in edits if edit.file.path.endswith(".py")}
            if any(parse(code.text(path) or "") is None for path in paths):
                return False
            self._searched.add(code.id)
            return self.old_tests(code, select).passes(test)

        def smallest(kept: list[SourceEdit], edits: list[SourceEdit]) -> list[SourceEdit]:
            if len(edits) <= 1:
                return edits
            first, second = edits[: len(edits) // 2], edits[len(edits) // 2 :]
            if len(self._searched) < MOST_SEARCH_RUNS - 1:
                prefetch(lambda: self.old_tests(self._reverted(kept + second), select))
            for half in (first, second):
                if passes(kept + half):
                    return smallest(kept, half)
            needed = smallest(kept + first, second)
            return smallest(kept + needed, first) + needed

        entered = self._entered[test.function]
        called = [edit for edit in self._edits if (edit.file.path, edit.function) in entered]
        paths = {path for path, _ in entered}
        near = called + [e for e in self._edits if not e.function and e.file.path in paths]
        for guess in (called, near):
            if 0 < len(guess) < len(self._edits) and passes(guess):
                return smallest([], guess)
        return smallest([], list(dict.fromkeys(near + self._edits)))

    @cached_property
    def _new_names(self) -> NameDiff:
        return NameDiff(self._project, self._head, self._project.change.base)

    def _new_tests(self, code: Snapshot, select: Set[str] | None) -> Outcomes:
        snapshot = self._base_tests.combine(tests=self._head, code=code)
        return run_tests(self._project, snapshot, select, self._new_names.observer())

    def _noticing(self, *, whole: bool) -> set[TestId]:
        """The head's tests, or its edited ones, that pass on its code and not on the base's."""
        if whole not in self._noticed:
            select = None if whole else edited_head_tests(self._project)
            on_base = self._new_tests(self.base, select) if select != set() else Outcomes({})
            paths = {test.path for test in on_base.results if not on_base.passes(test)}
            is_partial = on_base.problem or not all(path in self._head for path in paths)
            self._noticed[whole] = set()
            if paths or is_partial:
                on_head = run_head(self._project, select if is_partial else paths, early=True)
                self._noticed[whole] = {
                    test
                    for test in filter(on_head.passes, on_head.results)
                    if not on_base.passes(test) and is_selected(test, select)
                }
        return self._noticed[whole]

    def _pinned_by(self, edits: list[SourceEdit]) -> set[TestId]:
        """The whole suite is asked only when the edited tests give no answer."""
        asked: set[TestId] = set()
        for whole in (False, True):
            pins = self._noticing(whole=whole) - asked
            asked |= pins
            if pins and len(edits) < len(self._edits):
                run = self._new_tests(self._reverted(edits), functions(pins))
                pins = {test for test in pins if not run.passes(test)}
            if pins:
                return pins
        return set()

    def gets_past_the_crash(self, test: TestId, failure: TestResult) -> bool:
        """Whether the head's version of a test runs the new line that crashed the old version.

        The same error is raised at that line on purpose. A test that mocks the line away, avoids
        it or swallows the error does not notice.
        """
        changed = self._project.change.by_new_path
        places = [
            (path, line)
            for path, line in failure.frames
            if path in changed
            and path not in self._base_tests.test_side
            and line in changed[path].added
        ]
        if not places:
            return False
        path, line = places[0]
        nodes = touching(module(self._head, path), frozenset([line]))
        if not (statements := [node for node in nodes if isinstance(node, ast.stmt)]):
            return False
        error = next((name for name in failure.raised if hasattr(builtins, name)), "Exception")
        crash = before(statements[-1], f"raise {error}\n{' ' * statements[-1].col_offset}")
        code = self._head.with_files({path: spliced(self._head.text(path) or "", [crash])})
        return run_tests(self._project, code, {test.path}).fails(test)


def _only_removes(edit: SourceEdit) -> bool:
    return words(edit.new) < words(edit.old) or not edit.new
