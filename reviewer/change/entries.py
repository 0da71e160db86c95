"""The entries of a git tree, and those of its submodules."""

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from threading import Lock
from typing import NamedTuple

from reviewer.change.store import Store
from reviewer.errors import StepError

FILE, LINK, SUBMODULE = "100644", "120000", "160000"
NOT_FILES = (LINK, SUBMODULE)


class Entry(NamedTuple):
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode not in NOT_FILES


def list_tree(store: Store, tree: str) -> dict[str, Entry]:
    entries = {}
    for record in store.names("ls-tree", "-r", "-z", "--full-tree", tree):
        header, path = record.split("\t", 1)
        mode, _, blob = header.split()
        entries[path] = Entry(mode, blob)
    return entries


def parent_folders(paths: Iterable[str]) -> set[str]:
    """Every folder above these paths, apart from the root."""
    found: set[str] = set()
    while paths := {path.rpartition("/")[0] for path in paths} - found - {""}:
        found |= paths
    return found


def write_index(store: Store, entries: Mapping[str, Entry]) -> Path:
    index = store.new_index()
    # Git inserts fastest in its own order.
    listing = "".join(f"{e.mode} {e.blob}\t{path}\0" for path, e in sorted(entries.items()))
    store.run("update-index", "-z", "--index-info", stdin=os.fsencode(listing), index=index)
    return index


class Submodules:
    """Reads submodules' commits from the clones of them that the user has. It fetches nothing."""

    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, Lock()
        self._trees: dict[str, dict[str, Entry] | None] = {}

    def expand(self, entries: Mapping[str, Entry]) -> Mapping[str, Entry]:
        """Each submodule replaced by its files. One whose commit is not here stays as it is."""
        submodules = [path for path, entry in entries.items() if entry.mode == SUBMODULE]
        if not submodules:
            return entries
        expanded = dict(entries)
        for path in submodules:
            if (tree := self._tree(path, entries[path].blob)) is not None:
                del expanded[path]
                expanded |= self.expand({f"{path}/{name}": entry for name, entry in tree.items()})
        return expanded

    def _tree(self, path: str, commit: str) -> dict[str, Entry] | None:
        store = self._store
        with self._lock:
            if commit not in self._trees:
                # The clone of a submodule that was moved or removed is still under `modules`.
                for git_dir in {store.git_dir, store.user_objects.parent}:
                    store.borrow_objects(list(_object_folders(git_dir / "modules")))
                store.submodule(path)
                try:
                    self._trees[commit] = list_tree(store, commit)
                except StepError:
                    self._trees[commit] = None
            return self._trees[commit]


def _object_folders(modules: Path) -> Iterator[Path]:
    for top, folders, files in os.walk(modules):
        if "HEAD" in files and "objects" in folders:
            yield Path(top, "objects")
            folders[:] = ["modules"]
