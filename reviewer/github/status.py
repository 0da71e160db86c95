"""The one commit status. Its history also holds the digest of each summary that we posted."""

import re
from typing import Literal

from reviewer.github.api import Repository
from reviewer.github.objects import Pull
from reviewer.text import digest

State = Literal["success", "pending", "failure", "error"]

CONTEXT = "demur/sign-off"
# A status belongs to a commit, not to a pull request. With one name, a sign-off on a small diff
# against some side branch would also let that commit into the default branch.
SIDE_CONTEXT = "demur/sign-off (other branch)"

_SEAL = re.compile(r"Reviewed #(\d+); a person must sign off\. Summary ([0-9a-f]{32})")


def context(pull: Pull) -> str:
    return CONTEXT if pull.base.ref == pull.default_branch else SIDE_CONTEXT


def set_status(
    repository: Repository, sha: str, name: str, state: State, description: str, url: str = ""
) -> bool:
    """Whether it changed. A commit can take only 1,000 statuses, so none is repeated."""
    wanted = (state, description[:140], True)
    last = next((s for s in repository.statuses(sha) if s.context == name), None)
    if last and (last.state, last.description, repository.is_us(last.creator)) == wanted:
        return False
    status = {"context": name, "state": state, "description": description[:140]}
    repository.add_status(sha, status | ({"target_url": url} if url else {}))
    return True


def seal(repository: Repository, pull: Pull, summary: str) -> None:
    """Vouch for a summary. This also closes the gate until the gate has read the new review."""
    if sealed(repository, pull) != fingerprint(summary):
        text = f"Reviewed #{pull.number}; a person must sign off. Summary {fingerprint(summary)}"
        set_status(repository, pull.head.sha, context(pull), "pending", text, pull.html_url)


def sealed(repository: Repository, pull: Pull) -> str | None:
    """The fingerprint of the newest summary that we posted for this head of this pull request."""
    for status in repository.statuses(pull.head.sha):
        match = _SEAL.fullmatch(status.description)
        ours = status.context == context(pull) and repository.is_us(status.creator)
        if match and ours and int(match[1]) == pull.number:
            return match[2]
    return None


def fingerprint(summary: str) -> str:
    return digest(summary.strip())[:32]
