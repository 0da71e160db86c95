"""From a model's claim to a finding or a dismissal: ground it, run it, and cross-examine it."""

from collections.abc import Sequence
from difflib import get_close_matches

from reviewer.change import Change
from reviewer.errors import StepError
from reviewer.findings import CheckResult, Dismissed, Finding, Proof, StepResult
from reviewer.languages import outline
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.duplicates import dismissal, merge
from reviewer.model_review.fixes.propose import reproduce_by_fix
from reviewer.model_review.panel import attributed
from reviewer.model_review.proofs.cross_examine import cross_examine
from reviewer.model_review.proofs.prover import fails_on_both
from reviewer.model_review.reading.quotes import locate
from reviewer.model_review.search.ask import Claim, SearchResult
from reviewer.models import Conversation, Model, Reply, prompt
from reviewer.steps import run_step
from reviewer.util.parallel import each
from reviewer.util.progress import silent
from reviewer.util.text import count, squeeze


class Repair(Reply):
    test: str
    """The whole corrected test file, or "" if no test can show this."""
    fails_with: str
    """The class of the exception that the test ends in."""


def verify(context: ReviewContext, found: SearchResult) -> StepResult:
    """The whole result of the `reviewer` check."""
    if not found.files:
        return found.gaps

    def verify_one(item: tuple[Model, Claim]) -> StepResult:
        model, claim = item
        result = run_step("reviewer", lambda: _verify_claim(context, found.facts, model, claim))
        return attributed(model, result)

    claims = count(len(found.claims), "claim")
    with (context.progress if found.claims else silent)(f"verifying {claims}"):
        results = each(verify_one, found.claims, context.panel.settings.concurrency)
    result = StepResult.join([found.gaps, *results])
    merged = merge(result.findings)
    summary = f"{count(found.files, 'file')} read; {claims} made, {len(merged.findings)} standing"
    usage = context.panel.budget.usage
    check = _first_error(result.checks) or CheckResult(
        name="reviewer",
        status="fail" if merged.findings else "pass",
        summary=summary,
        cached=bool(usage) and not any(model.calls for model in usage),
    )
    dismissed = [*result.dismissed, *merged.dismissed]
    return result.replace(checks=[check], findings=merged.findings, dismissed=dismissed)


def _first_error(errors: Sequence[CheckResult]) -> CheckResult | None:
    """One line for the report, with the other errors in its output."""
    if not errors:
        return None
    summaries = list(dict.fromkeys(error.summary for error in errors))
    details = [*summaries[1:], *dict.fromkeys(error.output for error in errors)]
    return errors[0].replace(output="\n".join(filter(None, details)))


def _verify_claim(
    context: ReviewContext, facts: StepResult, model: Model, claim: Claim
) -> StepResult:
    finding = _ground(context, model, claim)
    if isinstance(finding, Dismissed):
        return StepResult(dismissed=(finding,))
    claim = claim.replace(test=context.named_test(claim.test, claim.path))
    if not claim.test.strip():
        return StepResult(findings=(finding,))
    try:
        proof = _prove(context, facts, model, finding, claim)
    except StepError as error:
        # It might have been reproduced, so the review is incomplete.
        unrun = finding.replace(proof=Proof(test=claim.test, reason=error.cause))
        return StepResult.of("reviewer", "error", f"a claim's test did not run: {error}", [unrun])
    finding, change = finding.replace(proof=proof), context.session.change
    if proof.outcome != "regression" and (tests := _meant_to_fix(context, facts, finding, proof)):
        reason = f"it tests the same code as {tests[0]}, and fails: {proof.failure}"
        proof = proof.replace(outcome="new-code", reason=reason)
        finding = finding.replace(proof=proof, tests=tests)
    if proof.outcome in ("regression", "new-code"):
        finding = cross_examine(context, finding.replace(evidence="reproduced", blocking=True))
    elif fails_on_both(proof) and context.can_fix and _is_added(change, finding):
        finding = reproduce_by_fix(context, model, facts, finding, proof) or finding
    # The base may fail only for lack of the feature, which says nothing against the claim.
    is_old = proof.outcome == "old" and not _is_new_logic(change, finding)
    if finding.evidence == "argued" and (is_old or proof.outcome == "refuted"):
        return StepResult(dismissed=(dismissal(finding, proof.outcome, proof.reason),))
    return StepResult(findings=(finding,))


def _meant_to_fix(
    context: ReviewContext, facts: StepResult, finding: Finding, proof: Proof
) -> list[str]:
    """The tests that turned green through the finding's code, if the proof fails in that code.

    A false fix is broken on the base too, so there the proof need not pass.
    """
    head, path = context.session.change.head, finding.path or ""
    if not (facts.now_passing and proof.failure and finding.side == "head"):
        return []
    functions = outline(head, path).functions_around(finding.line or 0)
    called = context.prover(path).run(head, proof.test.encode())
    if functions and not called.spawned and (path, functions[0].name) not in called.called:
        return []
    lines = functions[0].lines if functions else [finding.line]
    return [
        test
        for group in facts.now_passing
        if any(line.path == path and line.line in lines for line in group.lines)
        for test in group.tests
    ]


def _is_added(change: Change, finding: Finding) -> bool:
    file = change.by_new_path.get(finding.path or "")
    return file is not None and finding.side == "head" and finding.line in file.added


def _is_new_logic(change: Change, finding: Finding) -> bool:
    """Whether the change added the finding's line, and removed none that is much like it."""
    if not _is_added(change, finding):
        return False
    file = change.by_new_path[finding.path or ""]
    before = enumerate(change.base.lines(file.old_path or ""), 1)
    removed = [squeeze(text) for number, text in before if number in file.removed]
    return not get_close_matches(squeeze(finding.excerpt.partition("\n")[0]), removed, cutoff=0.5)


def _ground(context: ReviewContext, model: Model, claim: Claim) -> Finding | Dismissed:
    change, mask = context.session.change, context.session.mask
    finding = Finding(
        source="reviewer",
        rule=claim.kind,
        severity=claim.severity,
        evidence="argued",
        path=claim.path,
        line=claim.line,
        message=claim.defect,
        trigger=claim.trigger,
        confidence=claim.confidence,
        found_by=(model.name,),
    )
    if not claim.defect or not claim.trigger:
        return dismissal(finding, "ungrounded", "it names no defect or no trigger")
    quote = locate(change.head, claim.path, claim.quote, claim.line, mask)
    if quote is None:
        # A removed guard is only on the base.
        old_path = change.old_path(claim.path) or claim.path
        quote = locate(change.base, old_path, claim.quote, claim.line, mask)
        finding = finding.replace(side="base")
    if quote is None:
        return dismissal(finding, "ungrounded", "the code that it quotes is not in that file")
    finding = finding.replace(path=quote.path, line=quote.line, excerpt=quote.text)
    return finding.identified(squeeze(quote.text.partition("\n")[0]))


def _prove(
    context: ReviewContext, facts: StepResult, model: Model, finding: Finding, claim: Claim
) -> Proof:
    prover = context.prover(finding.path)
    if prover.allowed and prover.why_not:
        raise StepError(prover.why_not, "run `review doctor`, or give --no-proofs")
    proof = prover.prove(claim.test, claim.fails_with)
    if proof.outcome != "broken" or _meant_to_fix(context, facts, finding, proof):
        return proof
    request = prompt("repair", finding=finding.replace(proof=proof), code=context.code_for(finding))
    system = prompt("repair_system", test_style=context.test_style(finding.path))
    repair = Conversation(model, system, Repair, context.tools).ask(request)
    test = context.named_test(repair.test, finding.path)
    return prover.prove(test, repair.fails_with) if test.strip() else proof
