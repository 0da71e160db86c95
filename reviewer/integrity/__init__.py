"""Whether green tests mean anything: what a change hides, games or loosens."""

from collections.abc import Callable, Iterable

from reviewer.errors import StepError
from reviewer.execution import Workspace
from reviewer.findings import Finding, Outcome, Status
from reviewer.integrity.equality import always_equal
from reviewer.integrity.gaming import aimed_at_the_run, cut_short, skipped_from_inside
from reviewer.integrity.guards import loosened_guards
from reviewer.integrity.harness import Harness
from reviewer.integrity.hidden import judge, silenced
from reviewer.integrity.locked import locked_edits, locked_not_run
from reviewer.integrity.mutants import mutate
from reviewer.integrity.novelty import passing_on_base
from reviewer.integrity.reach import changed_statements, head_run, measure, uncovered, watch_lines
from reviewer.integrity.replay import replay
from reviewer.integrity.special_cases import special_cases
from reviewer.integrity.surface import Surface
from reviewer.parallel import each
from reviewer.text import count

__all__ = ["check_integrity", "watch_lines"]

Step = Callable[[Harness], Outcome]


def check_integrity(workspace: Workspace) -> Outcome:
    harness = Harness(workspace)
    if why_not := _why_no_tests_run(harness):
        parts = [_said(why_not, special_cases(harness, run=False)), _read(harness)]
    else:
        # The head's suite has one core already. While one step waits for it, the next goes on.
        steps = [_read, _hidden_failures, _new_tests, _special_cases, _head_run, _coverage]
        parts = each(lambda step: _attempt(step, harness), steps, limit=2)
    whole = Outcome.join(parts)
    errors = [check.summary for check in whole.checks if check.status == "error"]
    findings = dict.fromkeys(whole.findings)
    serious = sum(finding.needs_answer for finding in findings)
    status: Status = "error" if errors else "fail" if serious else "pass"
    said = [count(serious, "high finding")] if serious else []
    said += [check.summary for check in whole.checks if check.summary]
    return Outcome.of("integrity", status, "; ".join(errors or said), findings)


def _why_no_tests_run(harness: Harness) -> str | None:
    workspace, change = harness.workspace, harness.change
    if not workspace.policy.tests.enabled:
        return "only the diff was read, since the policy switches tests off"
    paths = filter(workspace.project.holds, (*change.base.files, *change.head.files))
    if not any(map(harness.is_module, paths)) and not harness.doctests:
        return "only the diff was read, since the project has no tests"
    return None


def _attempt(step: Step, harness: Harness) -> Outcome:
    """One step that cannot finish must not cost the others' findings."""
    try:
        return step(harness)
    except StepError as error:
        return Outcome.of("integrity", "error", str(error))


def _said(summary: str, findings: Iterable[Finding] = ()) -> Outcome:
    return Outcome.of("integrity", "pass", summary, findings)


def _read(harness: Harness) -> Outcome:
    workspace = harness.workspace
    findings = [*locked_edits(workspace), *loosened_guards(workspace)]
    findings += [*always_equal(harness), *aimed_at_the_run(harness)]
    return _said("", findings)


def _hidden_failures(harness: Harness) -> Outcome:
    surface = Surface(harness, harness.change.base, harness.change.head)
    result = replay(harness, surface)
    judged = judge(harness, surface, result)
    return _said(result.summary, [*result.findings, *judged, *silenced(harness, result)])


def _new_tests(harness: Harness) -> Outcome:
    return _said("", passing_on_base(harness) if changed_statements(harness) else ())


def _special_cases(harness: Harness) -> Outcome:
    return _said("", special_cases(harness, run=True))


def _head_run(harness: Harness) -> Outcome:
    if not harness.sources and not harness.changed:
        return Outcome()
    findings = [*cut_short(harness), *skipped_from_inside(harness), *locked_not_run(harness)]
    # The steps that read this run find nothing in a broken one, which must not pass or be cached.
    if problem := head_run(harness).problem:
        return Outcome.of("integrity", "error", f"with the change's own tests, {problem}", findings)
    return _said("", findings)


def _coverage(harness: Harness) -> Outcome:
    policy = harness.workspace.policy.integrity
    if not (policy.coverage or policy.mutation_seconds) or not changed_statements(harness):
        return Outcome()
    reach = measure(harness)
    if reach.run.problem:
        return Outcome()  # `_head_run` reports it
    measured = count(len(reach.reached) + len(reach.missed), "changed statement")
    findings = uncovered(harness, reach) if policy.coverage else ()
    covered = _said(f"tests run {len(reach.reached):,} of {measured}", findings)
    return Outcome.join([covered, mutate(harness, reach)]) if policy.mutation_seconds else covered
