"""Whether a person has signed off on a pull request's head. This module only reads."""

import re
from dataclasses import dataclass

from reviewer.github import status
from reviewer.github.api import Repository
from reviewer.github.objects import Comment, Pull
from reviewer.github.people import Attempt, People
from reviewer.github.record import MOST_ANSWERS, Record, is_summary
from reviewer.github.settings import guarded_changes, read_settings
from reviewer.github.signoff import named_commits
from reviewer.github.summary import how_to_sign
from reviewer.report.escape import code

_REPLY = re.compile(r"<!-- demur:reply (\S+) (\w+) -->\n")


@dataclass(frozen=True)
class Decision:
    state: status.State
    reason: str
    url: str = ""
    reply: str = ""
    """For the newest attempt that fell short, unless it has had one."""

    @property
    def is_open(self) -> bool:
        return self.state == "success"


def decide(repository: Repository, pull: Pull) -> Decision:
    comments = repository.comments(pull)
    ours = [comment for comment in comments if repository.is_us(comment.user)]
    if not (seal := status.sealed(repository, pull)):
        return Decision("pending", "Waiting for the review of this commit", pull.html_url)
    summary = next(
        (c for c in ours if is_summary(c.body) and status.fingerprint(c.body) == seal), None
    )
    record = Record.read(summary.body) if summary else None
    if not summary or not record or record.head != pull.head.sha:
        return Decision("failure", "The summary is not as it was posted; run the review again")
    url = summary.html_url
    tip = repository.tip(pull.base.ref)
    # The review saw all that would be merged only if it began at a commit of the target branch.
    if (
        record.base
        and record.base != tip
        and repository.merge_base(record.base, tip) != record.base
    ):
        return Decision("failure", "The review was against another base; run it again", url)
    if record.too_many:
        return Decision("failure", f"Over {MOST_ANSWERS} findings need an answer", url)
    people = People(repository, pull, tip)
    if objector := people.objector():
        return Decision("failure", f"{objector.login} has requested changes", url)
    waiting = _waiting(record, url)
    current = [c for c in comments if not _is_of_earlier_head(c, summary, pull)]
    if not (attempts := people.attempts(current)):
        return waiting

    settings = read_settings(repository, pull.default_branch)
    demands = record.demands(guarded_changes(repository, pull, repository.files(pull)))
    replied = {match[1]: match[2] for c in ours if (match := _REPLY.match(c.body))}
    for attempt in attempts:
        source = attempt.source
        lacks = demands.unmet(source.body, must_name_commit=isinstance(source, Comment))
        obstacle = people.obstacle(attempt, sole_maintainer=settings.sole_maintainer)
        # GitHub does not date an edit to a review. Our reply to it holds a digest of its text.
        edited = replied.get(attempt.key) not in (None, status.fingerprint(source.body))
        if not (lacks or obstacle or edited):
            return Decision("success", f"Signed off by {source.user.login}", source.html_url)
    if attempt.key in replied:
        return waiting
    reply = f"{_reply(attempt, obstacle, lacks)}\n\n{how_to_sign(demands, settings)}"
    return Decision(waiting.state, waiting.reason, url, reply)


def _is_of_earlier_head(comment: Comment, summary: Comment, pull: Pull) -> bool:
    """A sign-off that a push has outdated was no mistake, so it gets no reply."""
    other = any(not pull.head.sha.startswith(commit) for commit in named_commits(comment.body))
    return other and comment.created_at < summary.updated_at


def _waiting(record: Record, url: str) -> Decision:
    if record.waive:
        return Decision("failure", "Blocked: fix the findings, or a person must waive them", url)
    if record.incomplete:
        return Decision("failure", "Incomplete: run it again, or a person must accept that", url)
    return Decision("pending", "Waiting for a person to sign off on this commit", url)


def _reply(attempt: Attempt, obstacle: str, lacks: list[str]) -> str:
    source = attempt.source
    kind = "comment" if isinstance(source, Comment) else "review"
    parts = [
        f"<!-- demur:reply {attempt.key} {status.fingerprint(source.body)} -->",
        f"The [{kind}]({source.html_url}) by {code(source.user.login)} is not a sign-off"
        + (f": {obstacle}." if obstacle else " yet."),
    ]
    if lacks:
        parts.append("An edit does not count. In a new one, please:")
        parts.append("\n".join(f"- {lack}" for lack in lacks))
    return "\n\n".join(parts)
