"""Posting a saved report on its pull request."""

from pathlib import Path

from pydantic import ValidationError

from reviewer.errors import StepError, UsageError
from reviewer.findings import CheckResult, Finding, Report
from reviewer.github import commands
from reviewer.github.api.client import Refused
from reviewer.github.api.objects import Pull
from reviewer.github.api.repository import Repository
from reviewer.github.gate import status
from reviewer.github.job import Job
from reviewer.github.policy import guarded_changes, read_policy, skip_reason
from reviewer.github.publish import proved
from reviewer.github.publish.actions import run_id
from reviewer.github.publish.record import DRAFT, is_summary, with_plain_ids
from reviewer.github.publish.summary import write_summary
from reviewer.github.publish.threads import sync_threads
from reviewer.policy.schema import GitHub


def read_report(path: Path, head: str | None) -> Report:
    """A saved report. With `head`, a lost one becomes an incomplete review of that commit."""
    try:
        report = Report.model_validate_json(path.read_bytes())
        # Every field has a default, so any JSON object would pass for a review with no findings.
        if {"schema_version", "checks", "findings"} - report.model_fields_set:
            problem = "it is not a report"
        elif head and report.head != head:
            problem = "it is about another commit"
        else:
            return _portable(with_plain_ids(report))
    except OSError as error:
        problem = error.strerror or "it cannot be read"
    except ValidationError:
        problem = "it is not a report"
    if not head:
        fix = "save one with `review --head SHA --format json --output FILE`"
        raise UsageError(f"cannot publish {path}: {problem}", fix)
    summary = f"the review left no usable report ({problem}); the job's log says why"
    return Report(head=head, checks=(CheckResult(name="review", status="error", summary=summary),))


def _portable(report: Report) -> Report:
    """Without the paths of the machine that made it, and without the waivers given there."""
    base, head = ((commit or "")[:12] for commit in (report.base, report.head))
    rerun = f"review prove TEST_FILE --base {base} --head {head}"

    def portable(finding: Finding) -> Finding:
        proof = finding.proof
        return (
            finding.replace(proof=proof.replace(rerun=rerun)) if proof and proof.rerun else finding
        )

    return report.replace(
        findings=[portable(f.without_waiver()) for f in report.findings], transcript=None
    )


def publish(
    repository: Repository, pull: Pull, report: Report, job: Job | None
) -> tuple[Report, list[str]]:
    """Post the summary, the inline comments and the answers to commands.

    Returns the report as it was posted, with the findings kept from earlier ones, and warnings.
    """
    policy = read_policy(repository, pull.default_branch)
    files = repository.files(pull)
    earlier = proved.read_earlier(repository, pull)
    report, data = proved.keep_proved(report, earlier)
    data = data.replace(
        skipped=job.skipped if job else _why_skipped(report, pull, policy),
        run=run_id() if report.usage else earlier.run,
    )
    body = write_summary(report, pull, data, guarded_changes(repository, pull, files), policy)
    if repository.pull(pull.number).head.sha != report.head:
        return report, ["Nothing was posted: the pull request has a newer head."]
    warnings = []
    try:
        # First, so that if the comment then fails, an older review cannot hold the gate open.
        status.seal(repository, pull, body, [f.id for f in data.proved if f.id in data.waive])
    except Refused as refusal:
        if refusal.status != 403:
            raise
        warnings.append("The gate will not count this review: the token lacks `statuses: write`.")
    try:
        if not earlier.summary:
            repository.add_comment(pull, body)
            _check_login(repository, pull)
        elif status.fingerprint(earlier.summary.body) != status.fingerprint(body):
            repository.edit_comment(earlier.summary, body)
        warnings += sync_threads(
            repository, pull, report, files, policy.inline_comments, data.passing
        )
        for command in job.commands if job else ():
            commands.answer(repository, pull, command, _answer(command, report))
    except Refused as refusal:
        if refusal.status != 403:
            raise
        warnings.append(
            "The token may not comment, so see the job summary and the annotations. Give the job"
            " `pull-requests: write`; for forks, use the workflows that `review init` writes."
        )
    return report, warnings


def _why_skipped(report: Report, pull: Pull, policy: GitHub) -> str:
    """For a report that was made outside the Action."""
    if any(check.name == "reviewer" and check.status == "skipped" for check in report.checks):
        return DRAFT if pull.draft else skip_reason(pull, policy)
    return ""


def _answer(command: commands.Command, report: Report) -> str:
    if command.name == "dispute":
        return command.answer or "The dispute was not heard. The log of the workflow run says why."
    return f"Reviewed `{(report.head or '')[:10]}`: **{report.verdict}**. See the summary."


def _check_login(repository: Repository, pull: Pull) -> None:
    if not any(repository.is_us(c.user) and is_summary(c.body) for c in repository.comments(pull)):
        raise StepError(
            f"the token does not post as {repository.bot}, so the summary cannot be found again",
            "give --bot-login (the Action's `bot-login`) the login on the new comment",
        )
