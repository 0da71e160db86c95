"""Posting a saved report on its pull request."""

from pathlib import Path

from pydantic import ValidationError

from reviewer.errors import StepError, UsageError
from reviewer.findings import CheckResult, Finding, Report
from reviewer.github import status
from reviewer.github.api import Repository
from reviewer.github.client import Refused
from reviewer.github.objects import Comment, Pull
from reviewer.github.record import Record, is_summary, with_plain_ids
from reviewer.github.settings import guarded_changes, read_settings
from reviewer.github.summary import write_summary
from reviewer.github.threads import sync_threads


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
    """Without the paths of the machine that made it, which its readers cannot open."""
    base, head = ((commit or "")[:12] for commit in (report.base, report.head))
    rerun = f"review prove TEST_FILE --base {base} --head {head}"

    def portable(finding: Finding) -> Finding:
        proof = finding.proof
        return finding.but(proof=proof.but(rerun=rerun)) if proof and proof.rerun else finding

    return report.but(findings=[portable(f) for f in report.findings], transcript=None)


def publish(repository: Repository, pull: Pull, report: Report) -> list[str]:
    """Post the summary and the inline comments. Returns warnings."""
    settings = read_settings(repository, pull.default_branch)
    files = repository.files(pull)
    earlier = _summary(repository, pull)
    record = Record.of(report, Record.read(earlier.body) if earlier else None)
    body = write_summary(report, pull, record, guarded_changes(repository, pull, files), settings)
    if repository.pull(pull.number).head.sha != report.head:
        return ["Nothing was posted: the pull request has a newer head."]
    warnings = []
    try:
        # First, so that if the comment then fails, an older review cannot hold the gate open.
        status.seal(repository, pull, body)
    except Refused as refusal:
        if refusal.status != 403:
            raise
        warnings.append("The gate will not count this review: the token lacks `statuses: write`.")
    try:
        if not earlier:
            repository.add_comment(pull, body)
            _check_login(repository, pull)
        elif earlier.body.strip() != body:
            repository.edit_comment(earlier, body)
        warnings += sync_threads(repository, pull, report, files, settings.inline_comments)
    except Refused as refusal:
        if refusal.status != 403:
            raise
        warnings.append(
            "The token may not comment, so see the job summary and the annotations. Give the job"
            " `pull-requests: write`; for forks, use the workflows that `review init` writes."
        )
    return warnings


def _summary(repository: Repository, pull: Pull) -> Comment | None:
    comments = repository.comments(pull)
    return next((c for c in comments if repository.is_us(c.user) and is_summary(c.body)), None)


def _check_login(repository: Repository, pull: Pull) -> None:
    if not _summary(repository, pull):
        raise StepError(
            f"the token does not post as {repository.bot}, so the summary cannot be found again",
            "give --bot-login (the Action's `bot-login`) the login on the new comment",
        )
