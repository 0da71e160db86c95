"""Writing snapshots to disk as throwaway trees."""

import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reviewer.change import Change, Snapshot
from reviewer.execution.environment import Environment
from reviewer.execution.host import Host
from reviewer.util.parallel import Once


@dataclass(frozen=True)
class Tree:
    snapshot: Snapshot
    folder: Path
    """Where its files are on the host."""
    root: Path
    """Where commands see its files. Under bubblewrap, that is the checkout's path."""
    io: Path
    """A folder for results, at the same path for us and for its commands."""
    tmp: Path

    def relative(self, path: str, cwd: str = ".") -> str | None:
        """A path that a tool reported, from the repository's root. None if it lies outside."""
        full = Path(os.path.normpath(self.root / cwd / path))
        return full.relative_to(self.root).as_posix() if full.is_relative_to(self.root) else None

    def read(self, path: Path, limit: int = 256 * 2**20) -> bytes | None:
        """A file that a command wrote. None for a link, which could lead anywhere."""
        if path.resolve() != path or not path.is_file() or path.stat().st_size > limit:
            return None
        return path.read_bytes()


class Trees:
    def __init__(self, host: Host, change: Change, folder: str, environment: Environment) -> None:
        self._host, self.change, self._folder = host, change, folder
        self._environment = environment
        self.checkout = change.store.root
        self._shared: Once[Tree] = Once()

    def fresh(self, snapshot: Snapshot) -> Tree:
        """A copy of a snapshot in which nothing has run yet."""
        home = Path(tempfile.mkdtemp(prefix="tree-", dir=self._host.scratch))
        folder = self._host.tree_pool.lend(snapshot, Path(home.name, "tree", self.checkout.name))
        # The base has no folder for a project that the change adds.
        if (project := folder / self._folder).resolve() == project:
            with suppress(OSError):
                project.mkdir(parents=True, exist_ok=True)
        self._environment.add_files(folder)
        for name in ("io", "tmp/home"):
            (home / name).mkdir(parents=True)
        root = self.checkout if self._host.sandbox.has_namespaces else folder
        return Tree(snapshot, folder, root, home / "io", home / "tmp")

    def shared(self, snapshot: Snapshot) -> Tree:
        """One copy of a snapshot for all the tools that only read it."""
        return self._shared.get(snapshot.id, lambda: self.fresh(snapshot))

    def discard(self, tree: Tree) -> None:
        """Call it once no command runs in the tree, so that a later run can have its files."""
        self._host.tree_pool.give_back(tree.folder)
        shutil.rmtree(tree.io.parent, ignore_errors=True)
