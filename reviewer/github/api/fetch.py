"""Getting a change's commits into the local clone. Nothing is checked out."""

import os
import re
import subprocess
from base64 import b64encode
from pathlib import Path

from reviewer.change.store import run_git
from reviewer.errors import StepError, UsageError
from reviewer.util.text import decode, printable, squeeze


def fetch(clone: Path, base: str, head: str, token: str) -> None:
    """Get both commits and their history. By id, since a fork's head is on no branch here."""
    commits = (base, head)
    if not all(re.fullmatch(r"[0-9a-f]{40,64}", commit) for commit in commits):
        raise UsageError("the event's base or head is not a commit id", "check GITHUB_EVENT_PATH")
    origin = _git(clone, "config", "remote.origin.url")
    if origin.returncode:
        fix = "run actions/checkout before this step"
        raise UsageError(f"{clone.resolve()} is not a clone with a remote named origin", fix)
    shallow = _git(clone, "rev-parse", "--is-shallow-repository").stdout.strip() == b"true"
    if not shallow and not any(_git(clone, "cat-file", "-e", c).returncode for c in commits):
        return
    options = [
        "--quiet",
        "--no-tags",
        "--no-recurse-submodules",
    ]
    options += ["--unshallow"] if shallow else []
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
    command = ["-C", str(clone), "-c", "core.hooksPath=/dev/null", *arguments]
    return run_git(command, {**os.environ, "GIT_TERMINAL_PROMPT": "0", **(env or {})}, seconds=1800)
