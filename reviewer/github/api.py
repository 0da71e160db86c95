"""One repository on GitHub: what we read from it and write to it."""

from base64 import b64decode
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from reviewer.errors import StepError
from reviewer.github import objects
from reviewer.github.client import Client, Json, Refused
from reviewer.github.objects import Comment, Pull, User
from reviewer.text import decode

M = TypeVar("M", bound=BaseModel)


@dataclass(frozen=True)
class Repository:
    client: Client
    bot: str
    """The login that our token posts as. Nobody else's comments or statuses are ours."""

    def is_us(self, user: User) -> bool:
        return user.named(self.bot)

    def pull(self, number: int) -> Pull:
        return _parse(Pull, self.client.get(f"/pulls/{number}"))

    def open_pulls(self) -> list[Pull]:
        return self._all(Pull, "/pulls", state="open")

    def files(self, pull: Pull) -> list[objects.File]:
        return self._all(objects.File, f"/pulls/{pull.number}/files")

    def comments(self, pull: Pull) -> list[Comment]:
        return self._all(Comment, f"/issues/{pull.number}/comments")

    def inline_comments(self, pull: Pull) -> list[objects.InlineComment]:
        return self._all(objects.InlineComment, f"/pulls/{pull.number}/comments")

    def reviews(self, pull: Pull) -> list[objects.Review]:
        """Oldest first."""
        return self._all(objects.Review, f"/pulls/{pull.number}/reviews")

    def events(self, pull: Pull) -> list[objects.IssueEvent]:
        return self._all(objects.IssueEvent, f"/issues/{pull.number}/events")

    def statuses(self, sha: str) -> list[objects.Status]:
        """Every status that the commit has ever had, newest first."""
        return self._all(objects.Status, f"/commits/{sha}/statuses")

    def pushes(self, branch: objects.Branch) -> list[objects.Push]:
        ref = f"refs/heads/{branch.ref}"
        return self._all(objects.Push, "/activity", repository=branch.repository, ref=ref)

    def tip(self, branch: str) -> str:
        """Asked for afresh, since the `base.sha` of a pull request lags behind its branch."""
        return _parse(objects.Reference, self.client.get(f"/git/ref/heads/{quote(branch)}")).sha

    def merge_base(self, one: str, other: str) -> str:
        reply = self.client.get(f"/compare/{one}...{other}", per_page="1")
        return _parse(objects.Comparison, reply).merge_base

    def commits(self, base: str, head: str) -> list[objects.Commit]:
        """From a comparison, because a pull request's own list stops at 250."""
        replies = self.client.pages(f"/compare/{base}...{head}")
        pages = [_parse(objects.Comparison, reply) for reply in replies]
        commits = [commit for page in pages for commit in page.commits]
        if len(commits) < pages[0].total_commits:
            raise StepError("GitHub did not list every commit of the change", "split the change")
        return commits

    def access(self, user: User) -> objects.Access:
        try:
            reply = self.client.get(f"/collaborators/{quote(user.login, safe='')}/permission")
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return objects.Access()
        return _parse(objects.Access, reply)

    def text(self, path: str, sha: str) -> str | None:
        """A file at a commit, or None if there is none."""
        try:
            file = _parse(objects.Content, self.client.get(f"/contents/{path}", ref=sha))
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return None
        if file.encoding != "base64":
            raise StepError(f"{path} is too large for GitHub to send", "keep it under 1 MB")
        return decode(b64decode(file.content))

    def add_comment(self, pull: Pull, body: str) -> None:
        def stored() -> bool:
            return any(self.is_us(c.user) and c.body.strip() == body for c in self.comments(pull))

        self.client.post(f"/issues/{pull.number}/comments", {"body": body}, stored=stored)

    def edit_comment(self, comment: Comment, body: str) -> None:
        self.client.patch(f"/issues/comments/{comment.id}", {"body": body})

    def add_inline_comments(self, pull: Pull, body: str, comments: list[Json]) -> None:
        def stored() -> bool:
            ours = {c.body.strip() for c in self.inline_comments(pull) if self.is_us(c.user)}
            return any(comment["body"] in ours for comment in comments)

        review = {"commit_id": pull.head.sha, "event": "COMMENT", "body": body}
        path = f"/pulls/{pull.number}/reviews"
        self.client.post(path, {**review, "comments": comments}, stored=stored)

    def edit_inline_comment(self, comment: objects.InlineComment, body: str) -> None:
        self.client.patch(f"/pulls/comments/{comment.id}", {"body": body})

    def add_status(self, sha: str, status: Json) -> None:
        # A repeated status shows as one, so it is simply sent again.
        self.client.post(f"/statuses/{sha}", status, stored=lambda: False)

    def _all(self, kind: type[M], path: str, **query: str) -> list[M]:
        entries = []
        for page in self.client.pages(path, **query):
            if not isinstance(page, list):
                raise StepError(f"GitHub's answer for {path} is not a list", _FIX)
            entries += [_parse(kind, entry) for entry in page]
        return entries


_FIX = "check that GITHUB_API_URL is the address of GitHub's API"


def _parse(kind: type[M], reply: Any) -> M:
    try:
        return kind.model_validate(reply)
    except ValidationError as error:
        field = ".".join(map(str, error.errors()[0]["loc"])) or "body"
        raise StepError(f"GitHub sent a {kind.__name__} with no usable {field}", _FIX) from None
