"""After the review, and still with no GitHub token: run earlier proofs again, and hear disputes."""

from pathlib import Path

from reviewer.change.store import checkout_of
from reviewer.errors import DemurError, StepError
from reviewer.findings import Detail, Dismissed, Finding, Report
from reviewer.github.commands import Command
from reviewer.github.job import Job
from reviewer.github.publish.proved import unsettled, with_findings
from reviewer.model_review.dispute import dispute
from reviewer.model_review.proofs.prover import rerun_proof
from reviewer.report import wording
from reviewer.report.escape import inline
from reviewer.session import Session, open_session
from reviewer.state import last_review
from reviewer.util.text import squeeze, trim


def rerun_proofs(repo: Path, report: Report, job: Job, python: str | None) -> Report:
    """A finding whose test cannot be run is left out here. Publishing keeps it."""
    earlier = unsettled(job.proved, report, job.on_this_head)
    if not (earlier := [finding for finding in earlier if finding.proof]):
        return report
    with open_session(repo, base=job.base, head=job.head, python=python) as session:
        for finding in earlier:
            report = _rerun(session, report, finding, job.proofs)
    return report


def hear_disputes(repo: Path, report: Report, job: Job) -> tuple[Report, Job]:
    """The report with their outcomes, and the job with an answer to each."""
    checkout = checkout_of(repo)
    if last := last_review.load(checkout):
        last_review.save(checkout, last.replace(report=report))
    answered: list[Command] = []
    for command in job.commands:
        if command.name == "dispute":
            try:
                heard = dispute(repo, command.finding, command.reason, None, proofs=job.proofs)
            except DemurError as error:
                answer = f"The dispute was not heard: {error.cause}."
                answer += f" Try: {error.fix}." if error.fix else ""
            else:
                report = heard.replace(usage=[*report.usage, *heard.usage])
                answer = wording.dispute_result(heard.disputes[-1])
            command = command.replace(answer=inline(trim(answer, 4000)))
        answered.append(command)
    return report, job.replace(commands=answered)


def _rerun(session: Session, report: Report, finding: Finding, proofs: bool) -> Report:
    try:
        proof = session.mask.apply(rerun_proof(session, finding, proofs))
    except StepError as error:
        note = f"The test of the earlier finding {finding.id} did not run: {error.cause}"
        return report.replace(notes=[*report.notes, note])
    if proof.outcome in ("refuted", "old"):
        kept = finding.model_dump(include={"message", "path"})
        reason = f"proved earlier, and now {proof.reason}"
        claim = Dismissed(kind=proof.outcome, reason=reason, proof=proof, **kept)
        return report.replace(dismissed=[*report.dismissed, claim])
    if proof.outcome in ("regression", "new-code"):
        why = Detail(label="Kept", text="An earlier review proved it, and its test still fails.")
        again = finding.replace(proof=proof, details=[why], line=_line_now(session, finding))
        return with_findings(report, [again])
    return report


def _line_now(session: Session, finding: Finding) -> int | None:
    side = session.change.head if finding.side == "head" else session.change.base
    lines = enumerate(side.lines(finding.path or ""), 1)
    found = [number for number, text in lines if squeeze(text) == squeeze(finding.excerpt) != ""]
    return min(found, key=lambda number: abs(number - (finding.line or 0)), default=None)
