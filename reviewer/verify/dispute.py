"""Contesting a finding of the last review. Only a run or a checked quote can retire it."""

from pathlib import Path

from reviewer import record
from reviewer.change.outline import enclosing
from reviewer.change.store import checkout_of
from reviewer.errors import StepError, UsageError
from reviewer.findings import Dispute, Finding, Proof, Report, ordered
from reviewer.models import Conversation, Model, Panel, prompt
from reviewer.models.choice import NO_KEY, choose
from reviewer.record import Record
from reviewer.session import open_session
from reviewer.verify.bench import Bench
from reviewer.verify.evidence import Ruling, checked
from reviewer.verify.examine import behaviour_change, dismissal


class Hearing(Ruling):
    test: str
    """A whole pytest file that puts the finding's own trigger to the code and passes, or ""."""
    their_test_covers_trigger: bool
    """Whether the third party's test, if there is one, uses the finding's own trigger."""


def dispute(
    repo: Path, finding_id: str, reason: str, test: bytes | None, models: tuple[str, ...] = ()
) -> Report:
    """The last review's report, with the outcome recorded in it."""
    checkout = checkout_of(repo)
    if (last := record.load(checkout)) is None:
        raise UsageError("there is no review of this checkout to dispute", "run `review` first")
    finding = _find(last.report, finding_id)
    with open_session(
        repo,
        base=last.base,
        head=last.report.head,
        staged=last.report.staged,
        policy=last.policy,
        python=last.python,
        use_cache=False,
    ) as session:
        if not last.still_describes(session.change):
            raise UsageError("the code has changed since the last review", "run `review` again")
        settings = session.policy.reviewer
        if not (chosen := choose(models or last.models, last.authors, settings)):
            raise StepError(NO_KEY)
        with Panel(chosen, settings, session.cache, session.mask) as panel:
            model = next((m for m in panel.models if m.name not in finding.found_by), None)
            result, after = hear(Bench(session), model or panel.models[0], finding, reason, test)
        report = _apply(last.report, session.mask.apply(result), after)
    record.save(checkout, last.but(report=report))
    return report.but(
        usage=panel.budget.usage, transcript=panel.transcript and str(panel.transcript)
    )


def _find(report: Report, finding_id: str) -> Finding:
    finding = next((f for f in report.findings if f.id == finding_id), None)
    if finding is None:
        ids = ", ".join(f.id for f in report.findings[:20]) or "it had none"
        raise UsageError(f"the last review has no finding {finding_id!r}", f"one of its ids: {ids}")
    if finding.evidence == "fact":
        raise UsageError(
            f"{finding_id} is a fact from the {finding.source} check, and cannot be disputed",
            "change the code, or ask the person who signs off to waive it",
        )
    if finding.source != "reviewer":
        raise UsageError(f"{finding_id} is not about code", "correct the text, and review again")
    return finding


def hear(
    bench: Bench, model: Model, finding: Finding, reason: str, test: bytes | None
) -> tuple[Dispute, Finding | None]:
    prover = bench.prover(finding.path)
    stands = Dispute(finding=finding.id, reason=reason, outcome="stands", explanation="")
    theirs = prover.prove(test) if test is not None else None
    if finding.proof and finding.evidence == "reproduced":
        again = prover.prove(finding.proof.test)
        if again.outcome == "refuted":
            why = "Its own test no longer fails."
            return stands.but(outcome="withdrawn", explanation=why, run=again), None

    request = prompt(
        "dispute", finding=finding, code=bench.code_for(finding), reason=reason, theirs=theirs
    )
    hearing = Conversation(model, prompt("dispute_system"), Hearing, bench.tools).ask(request)
    runs = [theirs] if theirs and hearing.their_test_covers_trigger else []
    if finding.evidence == "argued":
        runs += [prover.prove(hearing.test)] if hearing.test.strip() else []
        if run := next((run for run in runs if _refutes(bench, finding, run)), None):
            return stands.but(outcome="withdrawn", explanation=hearing.reason, run=run), None

    evidence = checked(bench.session, finding, hearing) if hearing.defence != "none" else None
    if evidence is None or isinstance(evidence, str):
        why = f"A defence was offered and rejected: {evidence}." if evidence else hearing.reason
        unmoved = f"No run or checked quote answers it. {why}"
        return stands.but(explanation=unmoved, run=theirs), finding
    result = stands.but(explanation=hearing.reason, quote=evidence)
    if finding.evidence == "argued":
        return result.but(outcome="withdrawn"), None
    # A reproduced failure is never hidden.
    after = bench.session.policy.block.apply(behaviour_change(finding, hearing, evidence))
    return result.but(outcome="behaviour-change"), after


def _refutes(bench: Bench, finding: Finding, run: Proof) -> bool:
    """It passes on the head, having run the very function that the finding accuses."""
    if run.outcome != "refuted":
        return False
    change = bench.session.change
    side = change.head if finding.side == "head" else change.base
    scopes = enclosing(side.text(finding.path or "") or "", finding.line or 0)
    names = [scope.name for scope in scopes if not scope.is_class]
    _, head = bench.prover(finding.path).trials(run.test.encode())
    return any(
        path == finding.path and (not names or name == names[-1]) for path, name in head.called
    )


def _apply(report: Report, result: Dispute, after: Finding | None) -> Report:
    (before,) = (finding for finding in report.findings if finding.id == result.finding)
    findings = [after if finding is before else finding for finding in report.findings]
    gone = [] if after else [dismissal(before, "withdrawn", result.explanation)]
    report = report.but(
        findings=ordered(filter(None, findings)),
        dismissed=[*report.dismissed, *gone],
        disputes=[*report.disputes, result],
    )
    if any(finding.blocking and finding.source == "reviewer" for finding in report.findings):
        return report
    checks = [
        check.but(status="pass") if (check.name, check.status) == ("reviewer", "fail") else check
        for check in report.checks
    ]
    return report.but(checks=checks)


def carry_over(last: Record | None, report: Report) -> Report:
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
