"""Writing snapshots to disk as throwaway trees."""

import os
import posixpath
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewer.change import Change, Snapshot
from reviewer.change.worktree import built_modules
from reviewer.execution.host import Host
from reviewer.execution.interpreter import Interpreter
from reviewer.execution.roots import import_roots
from reviewer.util.parallel import Once


@dataclass(frozen=True)
class Tree:
    snapshot: Snapshot
    folder: Path
    """Where its files are on the host."""
    root: Path
    """Where commands see its files. In a sandbox, that is the checkout's path."""
    io: Path
    """A folder for results, at the same path for us and for its commands."""
    tmp: Path
    roots: tuple[str, ...]
    """The folders that its packages are imported from."""

    def relative(self, path: str, cwd: str = ".") -> str | None:
        """A path that a tool reported, from the repository's root. None if it lies outside."""
        full = Path(os.path.normpath(self.root / cwd / path))
        return full.relative_to(self.root).as_posix() if full.is_relative_to(self.root) else None

    def read(self, path: Path, limit: int = 256 * 2**20) -> bytes | None:
        """A file that a command wrote. None for a link, which could lead anywhere."""
        if path.resolve() != path or not path.is_file() or path.stat().st_size > limit:
            return None
        return path.read_bytes()


def _is_slow_to_write(snapshot: Snapshot) -> bool:
    """Whether writing one more copy would take longer than a small test run."""
    return len(snapshot.entries) > 5000


def search_path() -> list[Path]:
    """The folders in the user's `PYTHONPATH`."""
    folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
    return [Path(folder).resolve() for folder in folders if folder]


class Trees:
    def __init__(self, host: Host, change: Change, folder: str, python: Interpreter) -> None:
        self._host, self.change, self._folder, self._python = host, change, folder, python
        self.checkout = change.store.root
        self._shared: Once[Tree] = Once()
        self._shared_trees: list[Tree] = []

    @cached_property
    def built(self) -> list[str]:
        """The git-ignored modules that are copied into every tree, such as a `_version.py`."""
        paths = self.change.head.entries.keys() | self.change.base.entries.keys()
        packages = {posixpath.dirname(path) for path in paths if path.endswith("/__init__.py")}
        # A file that either side tracks is part of the change, even if the checkout ignores it.
        return [path for path in built_modules(self.change.store, packages) if path not in paths]

    def fresh(self, snapshot: Snapshot) -> Tree:
        """A copy of a snapshot in which nothing has run yet."""
        home = Path(tempfile.mkdtemp(prefix="tree-", dir=self._host.scratch))
        folder = self._host.tree_pool.lend(snapshot, Path(home.name, "tree", self.checkout.name))
        # The base has no folder for a project that the change adds.
        if (project := folder / self._folder).resolve() == project:
            with suppress(OSError):
                project.mkdir(parents=True, exist_ok=True)
        for path in self.built:
            target = folder / path
            if target.resolve() == target and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.checkout / path, target)
        for name in ("io", "tmp/home"):
            (home / name).mkdir(parents=True)
        changed = [file.path for file in self.change.files]
        roots = import_roots(
            snapshot, self._folder, self._python, self.checkout, changed, search_path()
        )
        root = self.checkout if self._host.sandbox else folder
        return Tree(snapshot, folder, root, home / "io", home / "tmp", tuple(roots))

    def prepare(self, snapshot: Snapshot) -> None:
        """Write a large tree ahead of the run that will need it."""
        if _is_slow_to_write(snapshot):
            self.discard(self.fresh(snapshot))

    def are_quick(self, snapshot: Snapshot, count: int) -> bool:
        """Whether this many copies can be had at once, without writing a large tree."""
        spare = self._host.tree_pool.spare_trees
        return not _is_slow_to_write(snapshot) or spare(snapshot.repository) >= count

    def shared(self, snapshot: Snapshot) -> Tree:
        """One copy of a snapshot for all the tools that only read it."""

        def write() -> Tree:
            self._shared_trees.append(tree := self.fresh(snapshot))
            return tree

        return self._shared.get(snapshot.id, write)

    def discard_shared(self) -> None:
        """Call it once those tools have ended."""
        trees, self._shared_trees, self._shared = self._shared_trees, [], Once()
        for tree in trees:
            self.discard(tree)

    def discard(self, tree: Tree) -> None:
        """Call it once no command runs in the tree, so that a later run can have its files."""
        self._host.tree_pool.give_back(tree.folder)
        shutil.rmtree(tree.io.parent, ignore_errors=True)
