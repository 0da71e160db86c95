"""Small faults put into the changed lines, to see whether any test notices."""

import time
from collections import defaultdict
from itertools import zip_longest

from reviewer.checks.integrity.head_tests import Coverage
from reviewer.checks.integrity.rules import finding
from reviewer.findings import StepResult
from reviewer.project import Project
from reviewer.syntax import spliced
from reviewer.testing import RunOptions
from reviewer.util.text import count

_STARTUP_SECONDS = 10


def mutate(project: Project, coverage: Coverage) -> StepResult:
    deadline = time.monotonic() + project.policy.integrity.mutation_seconds
    head, tried = project.change.head, 0
    tested = (statement for statement, tests in coverage.reached.items() if tests)
    groups = ([(s, mutant) for mutant in project.rules.mutants(s)] for s in tested)
    # Each statement's first, then each one's second, so that a short budget is spread widely.
    mutants = [pair for turn in zip_longest(*groups) for pair in turn if pair]
    survivors: dict[tuple[str, int], list[str]] = defaultdict(list)
    for statement, mutant in mutants:
        tests = coverage.reached[statement]
        enough = _STARTUP_SECONDS + 3 * sum(coverage.run.results[test].seconds for test in tests)
        if (left := deadline - time.monotonic()) <= 0:
            break
        options = RunOptions(stop_at_failure=True, seconds=min(enough, left))
        run = project.tests.run(spliced(head, statement.path, [mutant.edit]), tests, options)
        if run.exit is None and left < enough:
            break
        tried += 1
        if run.passed and not run.failed and not run.problem:
            survivors[statement.path, mutant.edit.line].append(mutant.description)
    findings = []
    for (path, line), swaps in survivors.items():
        message = f"the tests that run this line still pass when {', or when '.join(swaps)}"
        findings.append(finding("surviving-mutant", message, head, path, line))
    summary = f"{tried} of {count(len(mutants), 'mutant')} tried"
    return StepResult.of("mutants", "pass", summary, findings)
