"""Contesting a finding of the last review. Only a run or a checked quote can retire it."""

from pathlib import Path

from reviewer.errors import StepError, UsageError
from reviewer.findings import Dispute, Finding, Proof, Report, ordered
from reviewer.languages import outline
from reviewer.model_review.context import ReviewContext
from reviewer.model_review.duplicates import dismissal
from reviewer.model_review.panel import with_usage
from reviewer.model_review.proofs.defences import DefenceReply, behaviour_change, check_defence
from reviewer.model_review.reopen import find, load_last, reopen
from reviewer.models import Conversation, Model, Panel, prompt
from reviewer.models.choice import choose, no_key_message
from reviewer.state import last_review
from reviewer.state.last_review import LastReview


class DisputeReply(DefenceReply):
    test: str
    """A whole test file that puts the finding's own trigger to the code and passes, or ""."""
    their_test_covers_trigger: bool
    """Whether the third party's test, if there is one, uses the finding's own trigger."""


def dispute(
    repo: Path,
    finding_id: str,
    reason: str,
    test: bytes | None,
    models: tuple[str, ...] = (),
    proofs: bool = True,
) -> Report:
    """The last review's report, with the outcome recorded in it."""
    last = load_last(repo)
    finding = last.as_run(_disputable(find(last.report, finding_id)))
    with reopen(repo, last) as session:
        settings, mask = session.policy.reviewer, session.mask
        if not (chosen := choose(models or last.models, last.authors, settings)):
            raise StepError(no_key_message(last.authors))
        with Panel(chosen, settings, session.host.cache, mask, authors=last.authors) as panel:
            context = ReviewContext(session, panel, proofs)
            model = context.other_model(finding)
            result, after = resolve_dispute(context, model, finding, reason, test)
        report = _apply(last.report, mask.apply(result), after and mask.apply(after))
        last_review.save(session.change.store.root, last.replace(report=report))
    return with_usage(report, panel)


def _disputable(finding: Finding) -> Finding:
    if finding.evidence == "fact":
        raise UsageError(
            f"{finding.id} is a fact from the {finding.source} check, and cannot be disputed",
            "change the code, or have a person waive it",
        )
    if finding.source != "reviewer":
        raise UsageError(f"{finding.id} is not about code", "correct the text, and review again")
    return finding


def resolve_dispute(
    context: ReviewContext, model: Model, finding: Finding, reason: str, test: bytes | None
) -> tuple[Dispute, Finding | None]:
    """The outcome, and the finding as it is afterwards: None if it was withdrawn."""
    prover = context.prover(finding.path)
    stands = Dispute(finding=finding.id, reason=reason, outcome="stands", explanation="")
    theirs = prover.prove(test) if test is not None else None
    if finding.proof and finding.evidence == "reproduced":
        again = prover.prove(finding.proof.test)
        if again.outcome == "refuted":
            why = "Its own test no longer fails."
            return stands.replace(outcome="withdrawn", explanation=why, run=again), None

    request = prompt(
        "dispute", finding=finding, code=context.code_for(finding), reason=reason, theirs=theirs
    )
    system = prompt("dispute_system", test_style=context.test_style(finding.path))
    reply = Conversation(model, system, DisputeReply, context.tools).ask(request)
    runs = [theirs] if theirs and reply.their_test_covers_trigger else []
    if finding.evidence == "argued":
        runs += [prover.prove(reply.test)] if reply.test.strip() else []
        if run := next((run for run in runs if _refutes(context, finding, run)), None):
            return stands.replace(outcome="withdrawn", explanation=reply.reason, run=run), None

    evidence = check_defence(context.session, finding, reply) if reply.defence != "none" else None
    if evidence is None or isinstance(evidence, str):
        why = f"A defence was offered and rejected: {evidence}." if evidence else reply.reason
        explanation = f"No run or checked quote answers it. {why}"
        return stands.replace(explanation=explanation, run=theirs), finding
    result = stands.replace(explanation=reply.reason, quote=evidence)
    if finding.evidence == "argued":
        return result.replace(outcome="withdrawn"), None
    # A reproduced failure is never hidden.
    after = context.session.policy.block.apply(behaviour_change(finding, reply, evidence))
    return result.replace(outcome="behaviour-change"), after


def _refutes(context: ReviewContext, finding: Finding, run: Proof) -> bool:
    """Whether the test passes on the head, and runs the function that the finding is about."""
    if run.outcome != "refuted":
        return False
    change = context.session.change
    side = change.head if finding.side == "head" else change.base
    functions = outline(side, finding.path).functions_around(finding.line or 0)
    _, head = context.prover(finding.path).run_both(run.test.encode())
    return any(
        path == finding.path and (not functions or name == functions[-1].name)
        for path, name in head.called
    )


def _apply(report: Report, result: Dispute, after: Finding | None) -> Report:
    (before,) = (finding for finding in report.findings if finding.id == result.finding)
    findings = [after if finding is before else finding for finding in report.findings]
    gone = [] if after else [dismissal(before, "withdrawn", result.explanation)]
    report = report.replace(
        findings=ordered(filter(None, findings)),
        dismissed=[*report.dismissed, *gone],
        disputes=[*report.disputes, result],
    )
    if any(finding.source == "reviewer" for finding in report.findings):
        return report
    checks = [
        check.replace(status="pass")
        if (check.name, check.status) == ("reviewer", "fail")
        else check
        for check in report.checks
    ]
    return report.replace(checks=checks)


def carry_over(last: LastReview | None, report: Report) -> Report:
    """A settled dispute holds for as long as the code and the finding are the same."""
    if not last or (last.report.base, last.report.tree) != (report.base, report.tree):
        return report
    for result in last.report.disputes:
        now = next((f for f in report.findings if f.id == result.finding), None)
        after = next((f for f in last.report.findings if f.id == result.finding), None)
        messages = {claim.message for claim in last.report.dismissed if claim.kind == "withdrawn"}
        if now and after and now.message == after.message and result.outcome != "stands":
            report = _apply(report, result, after)
        elif now and now.evidence == "argued" and now.message in messages:
            report = _apply(report, result, None)
    return report
