"""Running a proof on neighbouring inputs, to catch a special case however it is written.

The base says what is right for each input.
"""

from collections.abc import Sequence

from reviewer.change import FileChange, Snapshot
from reviewer.findings import Proof
from reviewer.model_review.proofs.prover import Prover
from reviewer.model_review.proofs.run import ProofRun
from reviewer.testing import TestId


def missed_variant(
    prover: Prover, patched: Snapshot, files: Sequence[FileChange], proof: Proof
) -> str | None:
    """The test with one value changed, if it shows the same regression and the patch misses it."""
    if proof.outcome != "regression":
        return None
    text, variants = prover.project.rules.neighbours(proof.test, patched, files)
    if not variants:
        return None
    code = text.encode()
    on_base, on_head = prover.run_both(code)
    # A variant keeps the test's expected value, which may not suit its input. The base then fails
    # the same assertion, and its message shows the value that it computed.
    right = _errors(on_base)
    lines = {failure.id: failure.frames[-1:] for failure in on_head.failures}
    same_line = (
        f.id for f in on_base.failures if f.kind == "assertion" and f.frames[-1:] == lines.get(f.id)
    )
    judged = {*on_base.passed, *same_line}
    regressed = {
        failure.id: failure.headline
        for failure in on_head.failures
        if failure.id in judged
        and failure.id.function_name in variants
        and proof.raised in failure.raised
        and failure.headline != right.get(failure.id)
    }
    after = _errors(prover.run(patched, code)) if regressed else {}
    missed = (test for test, error in regressed.items() if after.get(test) == error)
    return next((variants[test.function_name] for test in missed), None)


def _errors(run: ProofRun) -> dict[TestId, str]:
    return {failure.id: failure.headline for failure in run.failures}
