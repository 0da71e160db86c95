"""The event that started a workflow. It names a pull request, whose state the API gives."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reviewer.errors import UsageError
from reviewer.github.api.objects import Pull
from reviewer.github.api.repository import Repository

_COMMENT_EVENTS = ("issue_comment", "pull_request_review_comment")


@dataclass(frozen=True)
class Event:
    name: str = ""
    payload: Any = field(default_factory=dict)

    @classmethod
    def current(cls) -> "Event":
        name = os.environ.get("GITHUB_EVENT_NAME", "")
        if name == "pull_request_target":
            fix = "use the two workflows that `review init` writes"
            raise UsageError("pull_request_target would hand secrets to a fork's code", fix)
        if not (path := os.environ.get("GITHUB_EVENT_PATH")):
            return cls(name)
        try:
            return cls(name, json.loads(Path(path).read_bytes()))
        except (OSError, ValueError) as error:
            fix = "point GITHUB_EVENT_PATH at the event's JSON, or unset it and give --pr"
            raise UsageError(f"cannot read the event in {path}: {error}", fix) from None

    def text(self, *keys: str) -> str:
        """The value at a path of keys, or an empty string."""
        value = self.payload
        for key in keys:
            value = value.get(key) if isinstance(value, dict) else None
        return str(value) if isinstance(value, str | int) else ""

    def run(self, *keys: str) -> str:
        """A field of the run that a `workflow_run` event reports."""
        return self.text("workflow_run", *keys)

    @property
    def head(self) -> str:
        """The commit that the event asks to have reviewed."""
        head = self.text("pull_request", "head", "sha") or self.text("merge_group", "head_sha")
        if not re.fullmatch(r"[0-9a-f]{40,64}", head := head or self.run("head_sha")):
            fix = "run it on pull_request, merge_group or workflow_run"
            raise UsageError(f"the event {self.name!r} names no commit to review", fix)
        return head

    @property
    def number(self) -> int | None:
        """The pull request that the event is about, where it names one."""
        number = self.text("pull_request", "number")
        if self.text("issue", "pull_request", "url"):
            number = self.text("issue", "number")
        if self.run("event") in _COMMENT_EVENTS:
            # A comment's run is on the default branch. Stage one puts the number in its title.
            number = self.run("display_title").rpartition("#")[2]
        return int(number) if number.isdecimal() else None

    @property
    def is_comment(self) -> bool:
        """Whether a comment started this run, or the run that it follows."""
        return (self.run("event") or self.name) in _COMMENT_EVENTS

    @property
    def commenter(self) -> str:
        return self.text("comment", "user", "login") or self.run("actor", "login")

    def commented_pull(self, repository: Repository) -> Pull | None:
        """The open pull request that the comment is on."""
        pull = repository.pull(self.number) if self.number else None
        if not pull or pull.state != "open":
            return None
        # On a reply in a thread, a pull request's own workflow ran, and could name any number.
        if self.run("event") == "pull_request_review_comment":
            same_branch = all(self._match_with_run(pull)[:2])
            return pull if same_branch or pull.head.sha == self.run("head_sha") else None
        return pull

    @property
    def queued(self) -> int | None:
        """The pull request of a merge group. Only the queue's branch name tells."""
        if self.run("event") != "merge_group":
            return None
        match = re.fullmatch(r"gh-readonly-queue/.+/pr-(\d+)-[0-9a-f]+", self.run("head_branch"))
        if not match:
            fix = "take the pull request out of the queue and add it again"
            raise UsageError("the merge group's branch does not name a pull request", fix)
        return int(match[1])

    def pull_at(self, repository: Repository, head: str) -> Pull | None:
        """The open pull request that this event is about, if `head` is still its head."""
        number = self.number
        if not number:
            pulls = [pull for pull in repository.open_pulls() if pull.head.sha == head]
            if not pulls:
                return None
            number = max(pulls, key=self._match_with_run).number
        pull = repository.pull(number)
        return pull if pull.state == "open" and pull.head.sha == head else None

    def _match_with_run(self, pull: Pull) -> tuple[bool, ...]:
        # A run from a fork lists no pull requests, so stage one puts the number in its title.
        # The pull request controls that title: it only chooses among those with this head.
        return (
            pull.head.repository == self.run("head_repository", "full_name"),
            pull.head.ref == self.run("head_branch"),
            self.run("display_title").endswith(f"#{pull.number}"),
            pull.base.ref == pull.default_branch,
        )
