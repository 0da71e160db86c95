"""Each side's checks on each side's code."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property

from reviewer.change import Snapshot
from reviewer.checks.tests import head_suite_has_ended
from reviewer.errors import StepError
from reviewer.execution import TestResult
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.runs import STOPPED, Seen, Witnessed, witness
from reviewer.integrity.selection import covers, function_of, head_tests_edited, name_of, parts
from reviewer.integrity.surface import Surface
from reviewer.parallel import start

_SIGNATURE = re.compile(
    r"TypeError: .*(unexpected keyword|required (positional|keyword)|positional argument"
    r"|multiple values|positional-only|takes no arguments)"
)
# A result that has become None is a behaviour, not a new shape.
_SHAPE = re.compile(r"(Import|ModuleNotFound|Attribute|Name|Type|UnboundLocal)Error(?!.*NoneType)")


class Runs:
    """The runs that nearly every question about hidden failures needs, each made once."""

    def __init__(
        self,
        harness: Harness,
        surface: Surface,
        snapshot: Snapshot,
        hidden: Mapping[str, TestResult],
    ) -> None:
        """`snapshot` has the base's tests and the head's code."""
        self.harness, self._surface, self._snapshot = harness, surface, snapshot
        self.tests = {function_of(t) for t, r in hidden.items() if STOPPED not in r.raised}
        self._unskip = any(result.outcome != "failed" for result in hidden.values())

    def candidates(self, head_tests: Iterable[str]) -> set[str]:
        """Those that may have taken over from the base's."""
        edited, names = head_tests_edited(self.harness), set(map(name_of, self.tests))
        return {
            function_of(test)
            for test in head_tests
            if name_of(test) in names or any(covers(part, test) for part in edited)
        }

    def old_on_head(self) -> Witnessed:
        harness, snapshot, tests, unskip = self.harness, self._snapshot, self.tests, self._unskip
        return self._once(
            ("old on head", snapshot.id, unskip, *sorted(tests)),
            lambda: witness(harness, snapshot, tests, self._surface, follow=True, unskip=unskip),
        )

    def new_on_head(self, tests: set[str]) -> Witnessed:
        return self._once(
            ("new on head", *sorted(tests)),
            lambda: witness(self.harness, self.harness.change.head, tests),
        )

    def new_on_base(self, tests: set[str]) -> Witnessed:
        def run() -> Witnessed:
            change = self.harness.change
            snapshot = self.harness.mixed(tests=change.head, code=change.base)
            surface = Surface(self.harness, change.head, change.base)
            return witness(self.harness, snapshot, tests, surface)

        return self._once(("new on base", *sorted(tests)), run)

    def anticipate(self) -> None:
        """While the head's suite runs, guess its passing tests from their text, and go ahead."""
        harness, head = self.harness, self.harness.change.head
        paths = {test.partition("::")[0] for test in self.tests} | set(harness.changed)
        modules = filter(harness.is_module, paths)
        likely = self.candidates(f"{p}::{name}" for p in modules for name in parts(head, p).tests)
        runs: list[Callable[[], Witnessed]] = [
            self.old_on_head,
            lambda: self.new_on_base(likely),
            lambda: self.new_on_head(likely),
        ]
        for run in runs if likely else runs[:1]:
            if not head_suite_has_ended(harness.workspace):
                # If the run turns out to be needed, asking for it raises the error again.
                with suppress(StepError):
                    run()

    def _once(self, key: object, run: Callable[[], Witnessed]) -> Witnessed:
        return self.harness.workspace.once(key, run)


class Trials:
    def __init__(self, runs: Runs) -> None:
        self._harness, self._tests, self._runs = runs.harness, runs.tests, runs
        old = start(runs.old_on_head)
        self.candidates = runs.candidates(head_run(runs.harness).passed)
        self._new_on_head = start(self._run_on_head)
        self._new_on_base = start(lambda: runs.new_on_base(self.candidates))
        self._new_on_head.exception()  # waits, so that no run outlives the check
        self._new_on_base.exception()
        self.old = old.result()

    @property
    def passes(self) -> list[Seen]:
        """The candidates' checks that hold on the head."""
        return self._new_on_head.result()

    @property
    def new_on_base(self) -> Witnessed:
        return self._new_on_base.result()

    def _run_on_head(self) -> list[Seen]:
        if not self.candidates:
            return []
        new = self._runs.new_on_head(self.candidates)
        if new.run.ran.code is None:
            raise StepError(f"while comparing the tests' checks, {new.run.problem}")
        return [seen for seen in new.passes.values() if seen.check]

    @cached_property
    def old_on_base(self) -> Witnessed:
        return witness(self._harness, self._harness.change.base, self._tests)

    def is_misfit(self, failure: Seen | TestResult) -> bool:
        """Whether a test failed to fit the code's interface, and so never saw its behaviour."""
        error = failure.error if isinstance(failure, Seen) else failure.message
        in_test = not failure.frames or self._harness.holds(failure.frames[-1][0])
        return bool(_SIGNATURE.match(error) or (in_test and _SHAPE.match(error)))

    def is_pinned(self, new: Seen) -> bool:
        """Whether a check of the head does not hold on the base's code."""
        on_base = self.new_on_base
        if new.key in on_base.passes:
            return False
        results, function = on_base.run.results, function_of(new.test)
        # A case whose id is drawn from what the code returns has another id on the base.
        cases = [new.test] if new.test in results else [t for t in results if covers(function, t)]
        return not cases or any(t in on_base.breaks or t not in on_base.run.passed for t in cases)

    def differences(self, test: str) -> list[Seen]:
        """Where a test of the head saw another behaviour on the base."""
        return [seen for seen in self.new_on_base.breaks.get(test, ()) if not self.is_misfit(seen)]

    def mismatches(self, new: Seen) -> bool:
        return any(seen.key == new.key for seen in self.differences(new.test))
