"""From a workflow's event to two commits in the local clone. Nothing is checked out."""

import os
import re
import subprocess
from base64 import b64encode
from dataclasses import dataclass
from pathlib import Path

from reviewer.errors import StepError, UsageError
from reviewer.github.api import Repository
from reviewer.github.event import Event
from reviewer.github.settings import read_settings
from reviewer.text import decode, printable, squeeze


@dataclass(frozen=True)
class Target:
    base: str
    head: str
    description: str = ""
    proofs: bool = False


def find_target(repository: Repository, event: Event) -> Target | None:
    """What to review. None if the pull request was closed or has a newer head."""
    if event.name == "merge_group":
        # A group can hold a fork's code, so it is treated as a fork.
        proofs = read_settings(repository, event.text("repository", "default_branch")).fork_proofs
        return Target(event.text("merge_group", "base_sha"), event.head, proofs=proofs)
    if not (pull := event.pull_at(repository, event.head)):
        return None
    proofs = not pull.is_fork or read_settings(repository, pull.default_branch).fork_proofs
    description = f"{pull.title}\n\n{pull.body}"
    return Target(repository.tip(pull.base.ref), event.head, description, proofs)


def fetch(clone: Path, target: Target, token: str) -> None:
    """Get both commits and their history. By id, since a fork's head is on no branch here."""
    commits = (target.base, target.head)
    if not all(re.fullmatch(r"[0-9a-f]{40,64}", commit) for commit in commits):
        raise UsageError("the event's base or head is not a commit id", "check GITHUB_EVENT_PATH")
    origin = _git(clone, "config", "remote.origin.url")
    if origin.returncode:
        fix = "run actions/checkout before this step"
        raise UsageError(f"{clone.resolve()} is not a clone with a remote named origin", fix)
    shallow = _git(clone, "rev-parse", "--is-shallow-repository").stdout.strip() == b"true"
    if not shallow and not any(_git(clone, "cat-file", "-e", c).returncode for c in commits):
        return
    options = ["--quiet", "--no-tags", "--no-recurse-submodules", *["--unshallow"] * shallow]
    login = _login(decode(origin.stdout).strip(), token)
    done = _git(clone, "fetch", *options, "origin", *commits, env=login)
    if done.returncode:
        said = squeeze(printable(decode(done.stderr)))
        raise StepError(f"git could not fetch the change: {said}", "give the job `contents: read`")


def _login(origin: str, token: str) -> dict[str, str]:
    """The token for this one command, and only for GitHub's own server. It is never on disk."""
    server = os.environ.get("GITHUB_SERVER_URL", "https://github.com").rstrip("/") + "/"
    if not origin.startswith(server):
        return {}
    secret = b64encode(f"x-access-token:{token}".encode()).decode()
    # The empty value clears a header that the checkout left; GitHub refuses two.
    values = ("", f"Authorization: Basic {secret}")
    first = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    env = {"GIT_CONFIG_COUNT": str(first + len(values))}
    for index, value in enumerate(values, first):
        env[f"GIT_CONFIG_KEY_{index}"] = f"http.{server}.extraheader"
        env[f"GIT_CONFIG_VALUE_{index}"] = value
    return env


def _git(
    clone: Path, *arguments: str, env: dict[str, str] | None = None
) -> subprocess.CompletedProcess[bytes]:
    command = ["git", "-C", str(clone), "-c", "core.hooksPath=/dev/null", *arguments]
    env = {**os.environ, "GIT_TERMINAL_PROMPT": "0", **(env or {})}
    try:
        return subprocess.run(command, capture_output=True, env=env, timeout=1800, check=False)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise StepError(f"git {arguments[0]} did not finish: {error}", "run it again") from None
