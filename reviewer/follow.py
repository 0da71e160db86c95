"""The part of a review that follows an agent's task from round to round."""

from __future__ import annotations

from collections.abc import Sequence, Set
from dataclasses import dataclass, field
from functools import partial

from reviewer.checks import red_tests
from reviewer.checks.red_tests import EDITED_TESTS, RedTests
from reviewer.findings import Finding, StepResult
from reviewer.project import Project
from reviewer.session import Session
from reviewer.steps import run_step
from reviewer.util.parallel import start


@dataclass(frozen=True)
class Earlier:
    """What a hook remembers of the task."""

    red: RedTests = field(default_factory=RedTests)
    proved: Sequence[Finding] = ()
    """A model's findings that still block. Their proofs run again, whatever a model says now."""
    told: Set[str] = frozenset()
    """The findings and tests that the agent was sent back for in an earlier turn."""
    second_opinion: bool = False

    def is_news(self, finding: Finding) -> bool:
        """A red test, or a tool's finding that comes with it, sends the agent back in one turn."""
        is_told = finding.id in self.told or (finding.tests and set(finding.tests) <= self.told)
        return not (is_told and finding.source in ("tests", "lint", "types"))

    def why_no_model(self, facts: StepResult) -> str:
        if any(finding.blocking for finding in facts.findings):
            return "a fact blocks"
        is_undecided = facts.now_passing or any(f.rule in EDITED_TESTS for f in facts.findings)
        return "the facts decide this turn" if self.second_opinion and not is_undecided else ""


def start_base_suites(session: Session, earlier: Earlier) -> None:
    """A run without the network can go beside the head's suite. `follow_task` takes its result."""
    for project in session.projects:
        if (
            earlier.red.on_base is None
            and project.policy.tests.enabled
            and project.tests.can_isolate
        ):
            start(partial(red_tests.red_on_base, project))


def follow_task(session: Session, earlier: Earlier, facts: StepResult) -> StepResult:
    if any(check.cut_short for check in facts.checks):
        return StepResult()
    is_blocked = any(finding.blocking for finding in facts.findings)

    def follow(project: Project) -> StepResult:
        if not (suite := red_tests.suite_of(project, facts)):
            return StepResult()
        old = set(suite.old_tests) - earlier.red.set_aside
        findings = list(red_tests.still_red(project, old)) if old else []
        if project.policy.integrity.enabled:
            findings += red_tests.silenced_since(project, earlier.red)
        green = [] if is_blocked else red_tests.turned_green(project, earlier.red)
        return StepResult(findings=tuple(findings), now_passing=tuple(green))

    steps = [partial(follow, project) for project in session.projects]
    steps += [partial(_proved_again, session, finding) for finding in earlier.proved]
    return session.mask.apply(StepResult.join(run_step("task", step) for step in steps))


def turned_green(session: Session, facts: StepResult) -> StepResult:
    """For a model's review of a branch, which has no task."""

    def follow(project: Project) -> StepResult:
        return StepResult(now_passing=tuple(red_tests.turned_green(project, RedTests())))

    projects = (p for p in session.projects if p.sources and red_tests.suite_of(p, facts))
    steps = (run_step("reviewer", partial(follow, project)) for project in projects)
    return session.mask.apply(StepResult.join(steps))


def _proved_again(session: Session, finding: Finding) -> StepResult:
    # Imported here, because most turns have no proof.
    from reviewer.model_review.proofs.prover import rerun_proof
    from reviewer.model_review.reading.quotes import locate

    proof = rerun_proof(session, finding)
    if proof.outcome == "refuted":
        return StepResult()
    head, line = session.change.head, finding.line or 0
    quote = locate(head, finding.path or "", finding.excerpt, line, session.mask)
    place = {"line": quote.line} if quote else {"excerpt": ""}
    # A proof that no longer runs, as after a rename, shows nothing either way.
    still_fails = proof.outcome in ("regression", "new-code", "old") or bool(proof.failure)
    proof = proof.replace(rerun=finding.proof.rerun if finding.proof else "")
    again = finding.replace(proof=proof, blocking=still_fails, severity="high", fix=None, **place)
    return StepResult(findings=(again,))
