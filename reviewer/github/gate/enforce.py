"""Setting the commit status that a ruleset requires. An error never leaves it at success."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from reviewer.errors import DemurError, UsageError
from reviewer.github.api.client import Refused
from reviewer.github.api.event import Event
from reviewer.github.api.objects import Pull
from reviewer.github.api.repository import Repository
from reviewer.github.commands import refuse_unknown
from reviewer.github.gate import status
from reviewer.github.gate.decision import Decision, decide
from reviewer.github.gate.heading import with_signers

# These run a workflow file that the change itself can rewrite.
_UNTRUSTED_EVENTS = ("pull_request", "merge_group", "push")
_ROUNDS = 4


def run_gate(repository: Repository, event: Event, number: int | None) -> list[Decision]:
    """Set the status for each pull request that the event is about."""
    if event.name.startswith(_UNTRUSTED_EVENTS):
        raise UsageError(
            f"on {event.name}, the gate would run from the change's own workflow file",
            "run it on workflow_run and issue_comment, as `review init` does",
        )
    queued = None if number else event.queued
    head = "" if number or event.number else event.run("head_sha")
    number = number or queued or event.number
    if not (number or head):
        raise UsageError("the event names no pull request", "give --pr NUMBER")
    with _closing_on_error(repository, lambda: _statuses_at_risk(repository, head, number)):
        pulls = [repository.pull(number)] if number else _pulls_of_run(repository, event)
    distinct = {(pull.head.sha, status.context(pull)): pull for pull in pulls}
    decisions = [_settle(repository, p, head if queued else p.head.sha) for p in distinct.values()]
    in_thread = event.run("event") == "pull_request_review_comment"
    if in_thread or event.text("comment", "body").lower().startswith("/demur"):
        for pull in pulls:
            refuse_unknown(repository, pull)
    return decisions


def _statuses_at_risk(
    repository: Repository, head: str, number: int | None
) -> list[tuple[str, str]]:
    """Commits and status names, when the pull request could not be read."""
    # A comment event names no commit, so each other way to learn the head is tried.
    with suppress(DemurError):
        pulls = [p for p in repository.open_pulls() if p.number == number or p.head.sha == head]
        return [(head or pull.head.sha, status.context(pull)) for pull in pulls]
    if number and not head:
        head = repository.head_by_graphql(number)
    return [(head, status.CONTEXT), (head, status.SIDE_CONTEXT)]


def _pulls_of_run(repository: Repository, event: Event) -> list[Pull]:
    opened = repository.open_pulls()
    # The run for a review may be of a commit that is no longer, or never was, the head.
    return [pull for pull in opened if pull.head.sha == event.run("head_sha")] or [
        pull for pull in opened if pull.head.ref == event.run("head_branch")
    ]


@contextmanager
def _closing_on_error(
    repository: Repository, statuses: Callable[[], Iterable[tuple[str, str]]]
) -> Iterator[None]:
    """An earlier success must not outlive a run that could not confirm it."""
    try:
        yield
    except Exception:
        text = "The gate could not finish; comment to ask again"
        with suppress(DemurError):
            for sha, name in statuses():
                repository.add_status(sha, {"context": name, "state": "error", "description": text})
        raise


def _settle(repository: Repository, pull: Pull, commit: str) -> Decision:
    """Set the status of `commit`: the pull request's head, or its merge group's."""
    name = status.context(pull)

    def at_risk() -> Iterator[tuple[str, str]]:
        yield commit, name
        yield from ((group, name) for group in repository.queued_commits(pull) if group != commit)

    with _closing_on_error(repository, at_risk):
        # Runs overlap, and a slow one may write an outdated decision. So after each write we
        # decide again, and stop when the status already matches.
        for _ in range(_ROUNDS):
            decisions = _decide_all(repository, pull)
            if not decisions:
                return Decision("pending", f"#{pull.number} is closed or has a newer head")
            decision = _strictest(decisions, pull)
            state, reason, url = decision.state, decision.reason, decision.url
            if not status.set_status(repository, commit, name, state, reason, url):
                break
        else:
            decision = Decision("pending", "The pull request kept changing; comment to ask again")
            status.set_status(repository, commit, name, decision.state, decision.reason)
    if not decision.is_open:
        # A pull request in the merge queue is merged on its group's status, not on its own.
        for group in repository.queued_commits(pull):
            status.set_status(
                repository, group, name, decision.state, decision.reason, decision.url
            )
    for each, made in decisions:
        _update_heading(repository, each, made)
        if made.reply:
            _answer(repository, each, made.reply)
    return decision


def _decide_all(repository: Repository, pull: Pull) -> list[tuple[Pull, Decision]]:
    """Pull requests with one head share its status, so each of them needs a sign-off."""

    def shares(other: Pull) -> bool:
        same = other.head.sha == pull.head.sha and status.context(other) == status.context(pull)
        return same and other.state == "open"

    numbers = {pull.number, *(other.number for other in repository.open_pulls() if shares(other))}
    fresh = [repository.pull(number) for number in sorted(numbers)]
    return [(each, decide(repository, each)) for each in fresh if shares(each)]


def _strictest(decisions: list[tuple[Pull, Decision]], asked: Pull) -> Decision:
    pull, decision = min(decisions, key=lambda pair: pair[1].is_open)
    if len(decisions) == 1 and pull.number == asked.number:
        return decision
    return replace(decision, reason=f"#{pull.number} has this head: {decision.reason}")


def _update_heading(repository: Repository, pull: Pull, decision: Decision) -> None:
    if not (summary := decision.summary):
        return
    body = with_signers(summary.body, decision.signers, pull.head.sha)
    # Read again just before the write, so that a review posted meanwhile is not overwritten.
    if body != summary.body.strip() and summary in repository.comments(pull):
        # The status is what counts, and it is set.
        with suppress(Refused):
            repository.edit_comment(summary, body)


def _answer(repository: Repository, pull: Pull, reply: str) -> None:
    try:
        repository.add_comment(pull, reply)
    except Refused as refusal:
        cause = f"the status is set, but the reply was refused. {refusal.cause}"
        raise Refused(refusal.status, cause, "give the job `pull-requests: write`") from None
