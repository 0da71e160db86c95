"""Which tool installs a project's dependencies, and the uv workspace that the project is in."""

import posixpath
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Literal

from reviewer.change import Snapshot
from reviewer.change.settings import load, pyproject, strings, table
from reviewer.languages.python.file_names import CONDA_FILES
from reviewer.util.paths import join, upwards

Name = Literal["uv", "poetry", "pdm", "hatch", "pipenv", "conda", "pip"]

_LOCKS: dict[Name, str] = {
    "uv": "uv.lock",
    "poetry": "poetry.lock",
    "pdm": "pdm.lock",
    "pipenv": "Pipfile.lock",
}
_INSTALL: dict[Name, str] = {
    "uv": "uv sync",
    "poetry": "poetry install",
    "pdm": "pdm install",
    "hatch": "hatch env create",
    "pipenv": "pipenv install --dev",
}


@dataclass(frozen=True)
class PackageTool:
    name: Name
    lock: str | None
    """From the repository's root."""
    install: str
    """The shell command that makes the environment, to be run in the project's folder."""


def package_tool(snapshot: Snapshot, folder: str) -> PackageTool:
    """A lock file decides. Without one, the settings do."""
    root = workspace_root(snapshot, folder)
    for name, lock in _LOCKS.items():
        if join(root, lock) in snapshot:
            return PackageTool(name, join(root, lock), _INSTALL[name])
    tool = table(pyproject(snapshot, root), "tool")
    hatch = table(tool, "hatch") | load(snapshot, join(folder, "hatch.toml"))
    signs: dict[Name, bool] = {
        "poetry": "poetry" in tool,
        "uv": "uv" in tool,
        # PDM and Hatch are also build backends, which any tool can install.
        "pdm": bool(table(tool, "pdm").keys() - {"build", "version"}),
        "hatch": "envs" in hatch,
        "pipenv": join(folder, "Pipfile") in snapshot,
    }
    for name, is_used in signs.items():
        if is_used:
            return PackageTool(name, None, _INSTALL[name])
    for file in CONDA_FILES:
        if join(folder, file) in snapshot:
            return PackageTool("conda", None, f"conda env create -f {file}")
    listed = join(folder, "requirements.txt") in snapshot
    what = "-r requirements.txt" if listed else "-e ."
    return PackageTool("pip", None, f"python3 -m venv .venv && .venv/bin/pip install {what}")


def workspace_root(snapshot: Snapshot, folder: str) -> str:
    """The root of the workspace that a folder is a member of, or else the folder itself."""
    for root in upwards(folder)[1:]:
        workspace = table(pyproject(snapshot, root), "tool", "uv", "workspace")
        inner = posixpath.relpath(folder, root)
        is_member = any(_matches(inner, glob) for glob in strings(workspace, "members"))
        if is_member and not any(_matches(inner, glob) for glob in strings(workspace, "exclude")):
            return root
    return folder


def _matches(path: str, glob: str) -> bool:
    glob = posixpath.normpath(glob)
    return fnmatchcase(path, glob) and ("**" in glob or path.count("/") == glob.count("/"))
