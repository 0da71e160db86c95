"""What a test's results on the two sides prove."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from reviewer.change import Snapshot
from reviewer.errors import StepError, UsageError
from reviewer.findings import Finding, Proof
from reviewer.model_review.proofs.run import ProofRun, run_proof
from reviewer.project import Project
from reviewer.session import Session
from reviewer.testing import TestResult
from reviewer.util.masking import MASK
from reviewer.util.parallel import each
from reviewer.util.text import decode, printable, some

Outcome = Literal["regression", "new-code", "old", "fails-on-both", "refuted", "broken"]

# If the test's own line raises one of these kinds, the test misuses the code or cannot find it.
_MISUSE = ("missing-module", "missing-name", "misuse", "build", "timeout")
_MASKED = "a value in it was masked, so it is not the test that was written"


@dataclass(frozen=True)
class Prover:
    project: Project
    allowed: bool = True
    seconds_left: Callable[[], float] = lambda: math.inf
    """Raises `StepError` once the review's time is spent."""
    trusted: bool = False
    """The tests are Demur's own, so they need no sandbox."""

    @property
    def why_not(self) -> str:
        """Why no test can be run here, or nothing if one can."""
        if not self.allowed:
            return "proofs are switched off (--no-proofs)"
        if not self.project.host.sandbox and not self.trusted:
            return f"there is no sandbox ({self.project.host.sandbox.why_not})"
        return ""

    def run(self, code: Snapshot, test: bytes, attempt: int = 1) -> ProofRun:
        if self.why_not:
            raise StepError(self.why_not)
        return run_proof(self.project, code, test, attempt, self.seconds_left)

    def run_both(self, test: bytes) -> list[ProofRun]:
        """The runs on the base and on the head."""
        change = self.project.change
        return each(lambda side: self.run(side, test), [change.base, change.head])

    def passes(self, patched: Snapshot, test: str) -> bool:
        """Whether each test that fails on the head passes on `patched`, and is not just skipped."""
        before, after = (
            self.run(code, test.encode()) for code in (self.project.change.head, patched)
        )
        failed = {failure.id for failure in before.failures if failure.phase != "collect"}
        return after.status == "pass" and failed <= set(after.passed)

    def prove(self, test: str | bytes, fails_with: str | None = None) -> Proof:
        """`fails_with` names the predicted exception. None accepts any."""
        # A model's test is run exactly as it will be saved.
        data = (printable(test).strip("\n") + "\n").encode() if isinstance(test, str) else test
        if self.why_not:
            return Proof(test=decode(data), outcome="unrun", reason=self.why_not)
        base, head = self.run_both(data)
        failure = next((f for f in head.failures if _as_predicted(f, fails_with)), None)
        outcome, reason = _judge(self.project, decode(data), base, head, failure, fails_with)
        if outcome in ("regression", "new-code"):
            again = self.run(self.project.change.head, data, attempt=2)
            if _kinds(again) != _kinds(head):
                outcome, reason = (
                    "broken",
                    "it is flaky: a second run on the head gave another result",
                )
        outcome, reason = _allow_for_withheld(outcome, reason, base, head)
        proof = Proof(
            test=decode(data),
            base=base.status,
            head=head.status,
            base_output=base.output,
            head_output=head.output,
            outcome="broken" if outcome == "fails-on-both" else outcome,
            reason=reason,
        )
        if failure is None or outcome == "broken":
            return proof
        return proof.replace(raised="".join(failure.raised[:1]), failure=failure.headline)


def read_test(file: Path) -> bytes:
    """A test that a person wrote. It may declare its own encoding, though not UTF-16."""
    if b"\0" in (data := file.read_bytes()):
        raise UsageError(f"{file} is not UTF-8 text", "save it as UTF-8")
    return data


def fails_on_both(proof: Proof) -> bool:
    """Whether a sound test fails on the base as well, and so shows nothing by itself."""
    return bool(proof.failure) and proof.outcome in ("old", "broken")


def rerun_proof(session: Session, finding: Finding, proofs: bool = True) -> Proof:
    """Run the test of an earlier review's finding on this session's base and head."""
    if not finding.proof:
        return Proof(test="", reason="the finding has no test")
    earlier = finding.proof
    if MASK in earlier.test:
        return Proof(test=earlier.test, reason=_MASKED)
    proof = Prover(session.project_for(finding.path or ""), proofs).prove(earlier.test)
    if earlier.outcome == "new-code" and fails_on_both(proof) and proof.raised == earlier.raised:
        return proof.replace(outcome="new-code", reason=earlier.reason)
    return proof


def _kinds(run: ProofRun) -> set[tuple[str, tuple[str, ...]]]:
    return {(failure.id, failure.raised) for failure in run.failures}


def _judge(
    project: Project,
    test: str,
    base: ProofRun,
    head: ProofRun,
    failure: TestResult | None,
    fails_with: str | None,
) -> tuple[Outcome, str]:
    """`failure` is the one on the head that ends in the predicted exception."""
    differs = base.status == "pass" and head.status != "pass"
    # A test that cannot even be loaded on the head counts if it passes on the base.
    if head.problem and not (differs and head.failures):
        return "broken", head.problem
    ran_code = head.called or head.spawned
    if not head.failures:
        if MASK in test:
            return "broken", _MASKED
        if head.skipped:
            return "broken", f"{head.skipped[0].name} was skipped on the head"
        if ran_code or (head.imported and base.status != "pass"):
            return "refuted", "the test passes on the head"
        return "broken", "it passes without running any of the project's code"
    if failure is None:
        return "broken", f"it fails with {head.failures[0].headline}, not with {fails_with}"
    if flaw := _flaw(head, failure) or project.rules.proves_nothing(test, failure):
        return "broken", flaw
    if not ran_code and not (differs and base.imported):
        return "broken", "it fails without running any of the project's code"
    if base.status == "pass" or failure.id in base.passed:
        return "regression", f"a regression: {failure.headline}"
    return _when_both_fail(base, failure)


def _allow_for_withheld(
    outcome: Outcome, reason: str, base: ProofRun, head: ProofRun
) -> tuple[Outcome, str]:
    """A failure that comes from what the test was not given shows nothing, for or against."""
    if not head.lacked:
        return outcome, reason
    if outcome in ("regression", "new-code"):
        errors = "\n".join(failure.message for failure in head.failures)
        if not any(item.name in errors for item in set(head.lacked) - set(base.lacked)):
            return outcome, reason
        outcome = "broken"
    lacked = some(list(map(str, head.lacked)), 5)
    note = f"it ran without {lacked}; tests.share_with_proofs gives it what the suite gets"
    return "fails-on-both" if outcome == "old" else outcome, f"{reason} ({note})"


def _when_both_fail(base: ProofRun, failure: TestResult) -> tuple[Outcome, str]:
    is_own = failure.is_raised_by_test
    if is_own and failure.kind in _MISUSE:
        return "broken", f"the test itself is at fault: {failure.headline}"
    on_base = next((f for f in base.failures if f.id == failure.id or f.phase == "collect"), None)
    if on_base is None:
        return "broken", f"on the base, {base.problem or 'it did not run'}"
    same_kind = on_base.raised[:1] == failure.raised[:1]
    if same_kind and on_base.headline == failure.headline:
        return "old", f"the base fails in the same way: {failure.headline}"
    if not same_kind or (on_base.is_raised_by_test and not is_own):
        return "new-code", f"the base cannot run this; on the head: {failure.headline}"
    return "fails-on-both", f"it fails on the base too, with another message: {on_base.headline}"


def _as_predicted(failure: TestResult, fails_with: str | None) -> bool:
    if fails_with is None:
        return True
    return fails_with.split(":")[0].strip().rpartition(".")[2] in failure.raised


def _flaw(head: ProofRun, failure: TestResult) -> str | None:
    """Why the failure has nothing to do with what the code does, if that is so."""
    if head.read_source:
        return "it inspects the code's text instead of its behaviour"
    return "the test itself exits" if failure.is_raised_by_test and failure.kind == "exit" else None
