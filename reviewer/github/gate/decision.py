"""Whether a person has signed off on a pull request's head. This module only reads."""

import re
from dataclasses import dataclass, replace
from datetime import datetime

from reviewer.github.api.objects import Comment, Pull
from reviewer.github.api.repository import Repository
from reviewer.github.gate import status
from reviewer.github.gate.people import Attempt, People
from reviewer.github.gate.signoff import named_commits
from reviewer.github.policy import guarded_changes, read_policy
from reviewer.github.publish.record import DRAFT, MOST_ANSWERS, SummaryData, is_summary
from reviewer.github.publish.summary import how_to_sign
from reviewer.report.escape import code

_REPLY = re.compile(r"<!-- demur:reply (\S+) (\w+) -->\n")
_TOOK_PART = (
    "you wrote, prompted or pushed part of this change, so someone else has to sign off:"
    " ask them to submit an approving review. If everyone had a part in it, two people can"
    " sign off on each other's commits; the one who opened the pull request does so in a comment"
)
_OWN_CHANGE = "you had a part in this change, so as its maintainer post the text as a plain comment"
_NOT_REVIEWED = (
    "this commit has not been reviewed. If no review is running, comment `/demur review`,"
    " or close and reopen the pull request"
)


@dataclass(frozen=True)
class Decision:
    state: status.State
    reason: str
    url: str = ""
    reply: str = ""
    """For the newest attempt that fell short, unless it has had one."""
    signers: tuple[str, ...] = ()
    summary: Comment | None = None

    @property
    def is_open(self) -> bool:
        return self.state == "success"


def decide(repository: Repository, pull: Pull) -> Decision:
    comments = repository.comments(pull)
    ours = [comment for comment in comments if repository.is_us(comment.user)]
    summaries = [comment for comment in ours if is_summary(comment.body)]
    replied = {match[1]: match[2] for c in ours if (match := _REPLY.match(c.body))}
    people = People(repository, pull)
    if not (seals := status.seals(repository, pull)):
        unreviewed = _unreviewed(people, comments, replied)
        return replace(unreviewed, summary=next(iter(summaries), None))
    summary = next(
        (c for c in summaries if status.fingerprint(c.body) == seals[0].fingerprint), None
    )
    data = SummaryData.read(summary.body) if summary else None
    if not summary or not data or data.head != pull.head.sha:
        reason = "The summary is not as it was posted; comment /demur review"
        return Decision("failure", reason, summary=next(iter(summaries), None))
    reviewed_at = seals[-1].created_at or summary.created_at
    current = [c for c in comments if not _is_of_earlier_head(c, reviewed_at, pull)]
    decision = _decide_reviewed(people, data, current, replied, reviewed_at)
    return replace(decision, url=decision.url or summary.html_url, summary=summary)


def _unreviewed(people: People, comments: list[Comment], replied: dict[str, str]) -> Decision:
    pull = people.pull
    reason = (
        "Waiting for the review of this commit."
        " If none is running, comment /demur review, or close and reopen"
    )
    attempts = people.attempts([c for c in comments if _names_no_other_commit(c.body, pull)])
    attempts = [a for a in attempts if _names_no_other_commit(a.source.body, pull)]
    if not attempts or attempts[-1].key in replied or _early(attempts[-1]) in replied:
        return Decision("pending", reason, pull.html_url)
    reply = _reply(attempts[-1], _NOT_REVIEWED, [], key=_early(attempts[-1]))
    return Decision("pending", reason, pull.html_url, reply)


def _decide_reviewed(
    people: People,
    data: SummaryData,
    comments: list[Comment],
    replied: dict[str, str],
    reviewed_at: datetime,
) -> Decision:
    repository, pull = people.repository, people.pull
    tip = repository.tip(pull.base.ref)
    # The review saw all that would be merged only if it began at a commit of the target branch.
    if (
        data.base
        and data.base != tip
        and repository.compare(data.base, tip).merge_base != data.base
    ):
        return Decision("failure", "The review was against another base; comment /demur review")
    if data.too_many:
        return Decision("failure", f"Over {MOST_ANSWERS} findings need an answer")
    if objector := people.objector():
        return Decision("failure", f"{objector.login} has requested changes")
    waiting = _waiting(data)
    if data.skipped == DRAFT or not (attempts := people.attempts(comments)):
        return waiting

    policy = read_policy(repository, pull.default_branch)
    required = data.requirements(guarded_changes(repository, pull, repository.files(pull)))
    authors = people.authors(tip)
    by_authors: dict[str, Attempt] = {}
    for attempt in attempts:
        source = attempt.source
        is_comment = isinstance(source, Comment)
        must_name = is_comment or people.may_be_of_another_commit(attempt, reviewed_at)
        lacks = required.unmet(source.body, must_name_commit=must_name)
        is_sole = policy.sole_maintainer and repository.access(source.user).maintains
        # GitHub does not let the person who opened a pull request approve it.
        may_comment = is_sole or pull.user.named(attempt.login)
        obstacle = people.obstacle(attempt, may_comment=may_comment)
        # Our reply to an attempt holds a digest of its text, which also shows an edit.
        edited = replied.get(attempt.key) not in (None, status.fingerprint(source.body))
        counts = not (lacks or obstacle or edited)
        if (is_sole and is_comment) or not authors.took_part(attempt.login):
            if counts:
                return _signed([attempt])
            continue
        obstacle = obstacle or (_OWN_CHANGE if is_sole else _TOOK_PART)
        if counts:
            by_authors[attempt.login] = attempt
            if len(by_authors) > 1 and authors.is_covered_by(by_authors):
                return _signed(list(by_authors.values()))
    if attempt.key in replied:
        return waiting
    reply = _reply(attempt, obstacle, lacks, key=attempt.key)
    return replace(waiting, reply=f"{reply}\n\n{how_to_sign(required, policy)}" if lacks else reply)


def _signed(attempts: list[Attempt]) -> Decision:
    logins = tuple(attempt.source.user.login for attempt in attempts)
    url = attempts[-1].source.html_url
    return Decision("success", f"Signed off by {', '.join(logins)}", url, signers=logins)


def _names_no_other_commit(text: str, pull: Pull) -> bool:
    return all(pull.head.sha.startswith(commit) for commit in named_commits(text))


def _is_of_earlier_head(comment: Comment, reviewed_at: datetime, pull: Pull) -> bool:
    """A sign-off that a push has outdated was no mistake, so it gets no reply."""
    return comment.created_at < reviewed_at and not _names_no_other_commit(comment.body, pull)


def _early(attempt: Attempt) -> str:
    """The key of a reply before the review. The attempt may get another after it."""
    return f"early-{attempt.key}"


def _waiting(data: SummaryData) -> Decision:
    if data.waive:
        return Decision("failure", "Blocked: fix the findings, or a person must waive them")
    if data.incomplete:
        return Decision("failure", "Incomplete: comment /demur review, or a person must accept it")
    if data.skipped == DRAFT:
        return Decision("pending", "No model has read this draft: mark it ready for review")
    return Decision("pending", "Waiting for a person to sign off on this commit")


def _reply(attempt: Attempt, obstacle: str, lacks: list[str], *, key: str) -> str:
    source = attempt.source
    kind = "comment" if isinstance(source, Comment) else "review"
    parts = [
        f"<!-- demur:reply {key} {status.fingerprint(source.body)} -->",
        f"The [{kind}]({source.html_url}) by {code(source.user.login)} is not a sign-off"
        + (f": {obstacle}." if obstacle else " yet."),
    ]
    if lacks:
        parts.append("An edit does not count. In a new one, please:")
        parts.append("\n".join(f"- {lack}" for lack in lacks))
    return "\n\n".join(parts)
