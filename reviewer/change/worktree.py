"""Turning the index or the working tree into a git tree, through a copy of the index."""

import os
import re
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from reviewer.change.entries import SUBMODULE
from reviewer.change.store import Store
from reviewer.errors import UsageError
from reviewer.findings import Unreviewed
from reviewer.util.text import decode

_TOOL_CACHES = ("__pycache__/", ".mypy_cache/", ".pytest_cache/", ".ruff_cache/")
LARGEST_UNTRACKED = 32 * 2**20
_CONFLICT = re.compile(rb"^(<{7}|>{7}) ", re.MULTILINE)


def capture(
    store: Store,
    *,
    staged: bool,
    conflicts: bool = False,
    admit: Callable[[list[str]], object] = lambda untracked: None,
) -> tuple[str, list[Unreviewed]]:
    """The tree's id, and what was left out of it. `conflicts` accepts conflict markers.

    `admit` sees the names of the untracked files before any file is stored, and may raise.
    """
    index = store.new_index()
    if store.user_index.exists():
        # Git compares the index's own time with its files' to notice a very recent edit.
        shutil.copy2(store.user_index, index)
    skipped: list[Unreviewed] = []
    if not staged:
        if not conflicts:
            _refuse_conflict_markers(store, index)
        untracked, skipped = _untracked(store, index)
        admit(untracked)
        skipped += _hidden_edits(store, index)
        store.run("add", "--update", index=index)
        if listing := os.fsencode("".join(f"{path}\0" for path in untracked)):
            store.run("update-index", "--add", "-z", "--stdin", stdin=listing, index=index)
        _add_edited_submodules(store, index)
    elif store.run("ls-files", "--unmerged", index=index):
        raise UsageError("the index has unresolved conflicts", "resolve and stage them first")
    return decode(store.run("write-tree", index=index)).strip(), skipped


def _refuse_conflict_markers(store: Store, index: Path) -> None:
    """A conflict that was resolved in the file and not yet staged is fine."""
    records = store.names("ls-files", "-z", "--unmerged", index=index)
    for path in dict.fromkeys(record.split("\t", 1)[1] for record in records):
        file = store.root / path
        if file.is_file() and _CONFLICT.search(file.read_bytes()):
            raise UsageError(f"{path} still has conflict markers", "resolve the conflict first")


def _add_edited_submodules(store: Store, index: Path) -> None:
    """A submodule with uncommitted edits is recorded by a tree of its files, not by its commit."""
    if not (store.root / ".gitmodules").exists():
        return
    for record in store.names("ls-files", "-z", "--stage", index=index):
        path = record.split("\t", 1)[1]
        inner = store.submodule(path) if record.startswith(SUBMODULE) else None
        if inner and inner.run("status", "--porcelain", "--untracked-files=no"):
            tree = capture(inner, staged=False)[0]
            store.run("update-index", "--cacheinfo", SUBMODULE, tree, path, index=index)


def _untracked(store: Store, index: Path) -> tuple[list[str], list[Unreviewed]]:
    """The untracked files to review, and the paths that are left out."""
    caches = [f"--exclude={pattern}" for pattern in _TOOL_CACHES]
    paths = store.names("ls-files", "-z", "--others", "--exclude-standard", *caches, index=index)
    skipped = {path: "nested repository" for path in paths if path.endswith("/")}
    for path in paths:
        if path.endswith("/pyvenv.cfg") and _is_environment(store.root / path):
            skipped[path.removesuffix("pyvenv.cfg")] = "virtual environment"
    folders = tuple(skipped)
    paths = [path for path in paths if not path.startswith(folders)]
    large = {path for path in paths if _size(store.root / path) > LARGEST_UNTRACKED}
    left_out = [Unreviewed(path=path.rstrip("/"), reason=why) for path, why in skipped.items()]
    left_out += [_too_large(store, path) for path in sorted(large)]
    return [path for path in paths if path not in large], left_out


def _hidden_edits(store: Store, index: Path) -> list[Unreviewed]:
    """Edited files that git is told to overlook. They often hold secrets, so they are not read."""
    records = (record.split(" ", 1) for record in store.names("ls-files", "-z", "-v", index=index))
    # A file that a sparse checkout leaves out is no edit.
    marked = [
        path
        for tag, path in records
        if tag == "h" or (tag in "Ss" and os.path.lexists(store.root / path))
    ]
    if not marked:
        return []
    listing = os.fsencode("".join(f"{path}\0" for path in marked))
    shutil.copy2(index, unmarked := store.new_index())
    for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
        store.run("update-index", flag, "-z", "--stdin", stdin=listing, index=unmarked)
    edited = set(store.names("diff", "--name-only", "-z", index=unmarked))
    reason = (
        "edited, but marked assume-unchanged or skip-worktree; clear the mark with `git"
        " update-index`, or list the file under `unchecked` in the policy"
    )
    return [Unreviewed(path=p, reason=reason, required=True) for p in marked if p in edited]


def _size(file: Path) -> int:
    with suppress(OSError):  # git reports a file that has gone
        return file.lstat().st_size
    return 0


def _too_large(store: Store, path: str) -> Unreviewed:
    """Unread text makes the review incomplete. No check would have read a binary file."""
    with (store.root / path).open("rb") as file:
        is_text = b"\0" not in file.read(8000)
    reason = "untracked and larger than 32 MiB; list the file in .gitignore, or `git add` it"
    return Unreviewed(path=path, reason=reason, required=is_text)


def _is_environment(marker: Path) -> bool:
    return (marker.parent / "bin/python").exists() and not (marker.parent / "__init__.py").exists()
