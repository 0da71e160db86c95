"""Who has tried to sign off, and who may."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from reviewer.github.api import Repository
from reviewer.github.client import Refused
from reviewer.github.objects import Access, Comment, Pull, Review, User
from reviewer.github.signoff import is_attempt


@dataclass(frozen=True)
class Attempt:
    """An approval of the head, or a comment or review that reads as a sign-off."""

    source: Review | Comment
    at: datetime

    @property
    def key(self) -> str:
        return f"{type(self.source).__name__.lower()}-{self.source.id}"


@dataclass
class People:
    repository: Repository
    pull: Pull
    tip: str
    """Of the target branch."""
    _access: dict[str, Access] = field(default_factory=dict)

    def access(self, user: User) -> Access:
        if user.login not in self._access:
            self._access[user.login] = self.repository.access(user) if user.login else Access()
        return self._access[user.login]

    def objector(self) -> User | None:
        """Someone with write access whose request for changes still stands."""
        last = {review.user.login: review for review in self._decisions}
        standing = (r.user for r in last.values() if r.state == "CHANGES_REQUESTED")
        return next((user for user in standing if self.access(user).writes), None)

    def attempts(self, comments: list[Comment]) -> list[Attempt]:
        """Those by people with write access, oldest first."""
        found = [
            *self._approvals(),
            *self._remarks(),
            *(Attempt(c, c.created_at) for c in comments if is_attempt(c.body)),
        ]
        return [
            attempt
            for attempt in sorted(found, key=lambda attempt: attempt.at)
            if (user := attempt.source.user).is_person
            and not self.repository.is_us(user)
            and self.access(user).writes
        ]

    def obstacle(self, attempt: Attempt, *, sole_maintainer: bool) -> str:
        """Why this attempt cannot count, whatever it says. Empty if it can."""
        source = attempt.source
        may_comment = sole_maintainer and self.access(source.user).maintains
        if isinstance(source, Comment):
            if not may_comment:
                return "a comment does not count; submit an approving review"
            if source.performed_via_github_app:
                return "an app posted it for you; post it yourself"
            if source.updated_at != source.created_at:
                return "it was edited, and others can edit your comments; post a new one"
        elif source.state != "APPROVED":
            plain = ", or post a plain comment" * may_comment
            return f"a review that only comments does not count; choose Approve{plain}"
        elif source.user.login.lower() in self._authors:
            return "you wrote or pushed part of this change, so someone else has to sign off"
        if self._retargeted and attempt.at <= self._retargeted:
            return "the target branch has changed since; sign off again"
        return ""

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

    @cached_property
    def _authors(self) -> set[str]:
        commits = self.repository.commits(self.tip, self.pull.head.sha)
        users = [self.pull.user, *(user for c in commits for user in (c.author, c.committer))]
        # A commit can name anyone as its author. The branch's activity names who really pushed.
        try:
            pushes = self.repository.pushes(self.pull.head) if self.pull.head.repository else []
        except Refused as refusal:
            # A private fork is hidden from this repository's token.
            if not (self.pull.is_fork and refusal.status in (403, 404)):
                raise
            pushes = []
        ours = {commit.sha for commit in commits}
        users += [push.actor for push in pushes if push.after in ours]
        return {user.login.lower() for user in users}

    @cached_property
    def _retargeted(self) -> datetime | None:
        kinds = ("base_ref_changed", "automatic_base_change_succeeded")
        events = self.repository.events(self.pull)
        return max((event.created_at for event in events if event.event in kinds), default=None)
