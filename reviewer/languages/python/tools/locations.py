"""Where a project's tools may be installed, besides its own environment."""

import os
import shutil
from pathlib import Path

from reviewer.util.cache import state_folder

STANDALONE = ("pyright", "basedpyright", "ty")
"""Checkers that npm or `uv tool` often installs apart from the project."""


def find_standalone(folder: Path, name: str) -> Path | None:
    search = os.pathsep.join([str(folder / "node_modules/.bin"), os.environ.get("PATH", "")])
    found = shutil.which(name, path=search)
    # A version manager's shim exists even if the active version lacks the program.
    return Path(found) if found and Path(found).parent.name != "shims" else None


def pre_commit_database() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("PRE_COMMIT_HOME") or cache / "pre-commit").resolve() / "db.db"


def tools_folder() -> Path:
    """Where `review doctor` installs tools. Clearing the cache must not change a verdict."""
    return state_folder("tools")


def installation_stamp(folder: Path) -> list[str]:
    """Changes when a tool is installed in one of these places. It belongs in the cache key."""
    home = pre_commit_database().parent
    paths = [*(find_standalone(folder, name) for name in STANDALONE), *home.glob("*/py_env-*")]
    paths += [pre_commit_database(), *tools_folder().glob("[!.]*")]
    return sorted(f"{p} {p.stat().st_mtime_ns}" for p in paths if p and p.exists())
