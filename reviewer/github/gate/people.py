"""Who has tried to sign off, and who may."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from reviewer.github.api.objects import Comment, IssueEvent, Pull, Review, User
from reviewer.github.api.repository import Repository
from reviewer.github.gate.authors import Authors
from reviewer.github.gate.signoff import is_attempt


@dataclass(frozen=True)
class Attempt:
    """An approval of the head, or a comment or review that reads as a sign-off."""

    source: Review | Comment
    at: datetime

    @property
    def key(self) -> str:
        return f"{type(self.source).__name__.lower()}-{self.source.id}"

    @property
    def login(self) -> str:
        return self.source.user.login.lower()


@dataclass
class People:
    repository: Repository
    pull: Pull

    def objector(self) -> User | None:
        """Someone with write access whose request for changes still stands."""
        last = {review.user.login: review for review in self._decisions}
        standing = (r.user for r in last.values() if r.state == "CHANGES_REQUESTED")
        return next((user for user in standing if self.repository.access(user).writes), None)

    def attempts(self, comments: list[Comment]) -> list[Attempt]:
        """Those by people with write access, oldest first."""
        found = [
            *self._approvals(),
            *self._remarks(),
            *(Attempt(c, c.created_at) for c in comments if is_attempt(c.body)),
        ]
        found.sort(key=lambda attempt: attempt.at)
        return [attempt for attempt in found if self.repository.is_writer(attempt.source.user)]

    def obstacle(self, attempt: Attempt, *, may_comment: bool) -> str:
        """Why this attempt cannot count, whatever it says. Empty if it can."""
        source = attempt.source
        if isinstance(source, Comment):
            if not may_comment:
                return "a comment does not count; submit an approving review"
            if source.performed_via_github_app:
                return "an app posted it for you; post it yourself"
            if source.updated_at != source.created_at:
                return "it was edited, and others can edit your comments; post a new one"
        elif source.state != "APPROVED":
            plain = ", or post a plain comment" if may_comment else ""
            return f"a review that only comments does not count; choose Approve{plain}"
        elif self._unedited is not None and source.id not in self._unedited:
            return "it was edited, and others can edit your reviews; submit a new one"
        retargeted = self._times_of("base_ref_changed", "automatic_base_change_succeeded")
        if any(attempt.at <= time for time in retargeted):
            return "the target branch has changed since; sign off again"
        return ""

    def may_be_of_another_commit(self, attempt: Attempt, reviewed_at: datetime) -> bool:
        """GitHub moves an approval to the new head after a rebase that keeps the diff."""
        return attempt.at < max([reviewed_at, *self._times_of("head_ref_force_pushed")])

    def authors(self, tip: str) -> Authors:
        return Authors(self.repository, self.pull, tip, self._events)

    def _times_of(self, *kinds: str) -> list[datetime]:
        return [event.created_at for event in self._events if event.event in kinds]

    @cached_property
    def _events(self) -> list[IssueEvent]:
        return self.repository.events(self.pull)

    @cached_property
    def _unedited(self) -> set[int] | None:
        """Read after the reviews' text, so that no edit can fall between the two."""
        return self.repository.unedited_reviews(self.pull)

    @cached_property
    def _reviews(self) -> list[Review]:
        return self.repository.reviews(self.pull)

    @property
    def _decisions(self) -> list[Review]:
        return [review for review in self._reviews if review.state not in ("COMMENTED", "PENDING")]

    def _remarks(self) -> Iterator[Attempt]:
        """Comment is the review form's default, so a sign-off is easily sent as one."""
        for review in self._reviews:
            current = review.state == "COMMENTED" and review.commit_id == self.pull.head.sha
            if current and review.submitted_at and is_attempt(review.body):
                yield Attempt(review, review.submitted_at)

    def _approvals(self) -> Iterator[Attempt]:
        # A dismissal, or a change of mind, also ends that person's earlier approvals.
        ended = set()
        for review in reversed(self._decisions):
            if review.state != "APPROVED":
                ended.add(review.user.login)
            current = review.commit_id == self.pull.head.sha and review.user.login not in ended
            if current and review.submitted_at:
                yield Attempt(review, review.submitted_at)
