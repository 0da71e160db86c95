"""New tests that would have passed without the change, and so say nothing about it."""

from collections import defaultdict
from collections.abc import Iterator

from reviewer.errors import StepError
from reviewer.findings import Finding
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.rules import finding, some
from reviewer.integrity.runs import run_across
from reviewer.integrity.selection import function_of, new_tests
from reviewer.integrity.surface import Surface


def passing_on_base(harness: Harness) -> Iterator[Finding]:
    change = harness.change
    if not (tests := new_tests(harness)):
        return
    snapshot = harness.mixed(tests=change.head, code=change.base)
    surface = Surface(harness, change.head, change.base)
    # Only the outcomes matter, and pytest takes long to rewrite a large module's assertions.
    run = run_across(harness, snapshot, tests, surface, args=["--assert=plain", "--tb=no"])
    if run.strays:
        raise StepError(f"with the new tests on the base's code, {run.problem}")
    # A test that hangs or crashes on the old code has noticed the change, and says so itself.
    passed = set(map(function_of, run.passed))
    passed -= {function_of(test) for test in run.collected if test not in run.passed}
    if passed:
        passed -= set(map(function_of, head_run(harness).failed))
    by_path = defaultdict(list)
    for test in sorted(passed & tests.keys(), key=tests.__getitem__):
        by_path[test.partition("::")[0]].append(test)
    for path, found in by_path.items():
        names = some([test.partition("::")[2] for test in found])
        message = f"new, but passing on the base's code too, so no test of this change: {names}"
        yield finding("passes-on-base", message, change.head, path, tests[found[0]])
