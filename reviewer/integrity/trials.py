"""Each side's checks on each side's code."""

import re
from concurrent.futures import Future
from functools import cached_property

from reviewer.errors import StepError
from reviewer.execution import TestResult
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.runs import Seen, Witnessed, witness
from reviewer.integrity.selection import covers, function_of, head_tests_edited, name_of
from reviewer.integrity.surface import Surface
from reviewer.parallel import start

_SIGNATURE = re.compile(
    r"TypeError: .*(unexpected keyword|required (positional|keyword)|positional argument"
    r"|multiple values|positional-only|takes no arguments)"
)
# A result that has become None is a behaviour, not a new shape.
_SHAPE = re.compile(r"(Import|ModuleNotFound|Attribute|Name|Type|UnboundLocal)Error(?!.*NoneType)")


class Trials:
    def __init__(self, harness: Harness, tests: set[str], old: Future[Witnessed]) -> None:
        """`old` is the base's `tests` on the head's code."""
        self._harness, self._tests = harness, tests
        self.candidates = self._candidates()
        # Nearly every question needs these two as well.
        self._new_on_head, self._new_on_base = start(self._run_on_head), start(self._run_on_base)
        self._new_on_head.exception()  # waits, so that no run outlives the check
        self._new_on_base.exception()
        self.old = old.result()

    def _candidates(self) -> set[str]:
        """The head's passing tests that may have taken over from the base's."""
        edited, names = head_tests_edited(self._harness), set(map(name_of, self._tests))
        return {
            function_of(test)
            for test in head_run(self._harness).passed
            if name_of(test) in names or any(covers(part, test) for part in edited)
        }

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
        new = witness(self._harness, self._harness.change.head, self.candidates)
        if new.run.ran.code is None:
            raise StepError(f"while comparing the tests' checks, {new.run.problem}")
        return [seen for seen in new.passes.values() if seen.check]

    def _run_on_base(self) -> Witnessed:
        change = self._harness.change
        snapshot = self._harness.mixed(tests=change.head, code=change.base)
        surface = Surface(self._harness, change.head, change.base)
        return witness(self._harness, snapshot, self.candidates, surface)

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
