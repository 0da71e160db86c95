"""The fields that we read from GitHub's replies."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import AliasPath, BeforeValidator, Field

from reviewer.findings import Frozen

Sha = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]
Body = Annotated[str, BeforeValidator(lambda text: (text or "").replace("\r\n", "\n"))]


class User(Frozen):
    login: str = ""
    type: str = ""

    @property
    def is_person(self) -> bool:
        """As far as GitHub can tell. A type that we do not know is not a person."""
        return self.type == "User" and not self.login.endswith("[bot]")

    def named(self, login: str) -> bool:
        return self.login.lower() == login.lower()


# GitHub gives null for an account that was deleted, or that it cannot match to a commit.
Account = Annotated[User, BeforeValidator(lambda user: user or {})]


class Branch(Frozen):
    ref: str
    sha: Sha
    repository: str = Field("", validation_alias=AliasPath("repo", "full_name"))


class Pull(Frozen):
    number: int
    state: str
    title: Body = ""
    body: Body = ""
    html_url: str = ""
    user: Account
    head: Branch
    base: Branch
    default_branch: str = Field(validation_alias=AliasPath("base", "repo", "default_branch"))
    changed_files: int = 0
    """Absent from a list of pull requests."""

    @property
    def is_fork(self) -> bool:
        return self.head.repository != self.base.repository


class File(Frozen):
    filename: str
    previous_filename: str = ""
    patch: Body = ""


class Comment(Frozen):
    id: int
    user: Account
    body: Body = ""
    html_url: str = ""
    created_at: datetime
    updated_at: datetime
    performed_via_github_app: dict[str, Any] | None = None


class InlineComment(Frozen):
    id: int
    user: Account
    body: Body = ""
    path: str
    line: int | None = None
    """Where the line is now. None once a push has changed it."""
    side: str | None = None
    in_reply_to_id: int | None = None


class Review(Frozen):
    id: int
    user: Account
    body: Body = ""
    state: str
    html_url: str = ""
    commit_id: str | None = None
    submitted_at: datetime | None = None


class Status(Frozen):
    context: str
    state: str
    description: Body = ""
    creator: Account


class Commit(Frozen):
    sha: Sha
    author: Account
    committer: Account


class Comparison(Frozen):
    merge_base: Sha = Field(validation_alias=AliasPath("merge_base_commit", "sha"))
    total_commits: int
    commits: tuple[Commit, ...]


class Push(Frozen):
    after: str
    actor: Account


class IssueEvent(Frozen):
    event: str
    created_at: datetime


class Access(Frozen):
    permission: str = "none"
    role_name: str = ""

    @property
    def writes(self) -> bool:
        return self.permission in ("admin", "write")

    @property
    def maintains(self) -> bool:
        return self.permission == "admin" or self.role_name == "maintain"


class Reference(Frozen):
    sha: Sha = Field(validation_alias=AliasPath("object", "sha"))


class Content(Frozen):
    encoding: str
    content: str
