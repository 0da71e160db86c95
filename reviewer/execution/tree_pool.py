"""Reusing the trees of a large repository, within a review and from one review to the next.

Between reviews the trees are kept in the cache. A review takes one by renaming it into a folder of
its own, so two reviews never hold the same tree, and no lock is needed.
"""

import os
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from functools import cached_property
from pathlib import Path
from threading import Lock

from reviewer.change import Snapshot
from reviewer.execution.scratch import scratch_folder
from reviewer.execution.tree_copy import TreeCopy, notices_every_write
from reviewer.util.cache import cache_folder

FEWEST_FILES = 5000
"""A smaller tree is quicker to write anew."""


class TreePool:
    def __init__(self, scratch: Path, *, sandboxed: bool, use_cache: bool) -> None:
        self._scratch, self._sandboxed = scratch, sandboxed
        self._kept = cache_folder("trees") if use_cache else None
        self._idle: list[TreeCopy] = []
        self._lent: dict[Path, TreeCopy] = {}
        self._cleanup = ExitStack()
        # Also held while a tree is compared: threads that do so together slow each other down.
        self._lock = Lock()

    def lend(self, snapshot: Snapshot, place: Path) -> Path:
        """A folder that is exactly the snapshot. `place` is its path below the scratch folder."""
        with self._lock:
            area = self._work_area if len(snapshot.on_disk) >= FEWEST_FILES else None
            copy = self._reuse(snapshot, area / place) if area else None
        if not copy:
            snapshot.check_out(self._scratch / place)
            return self._scratch / place
        copy.write_missing(snapshot)
        self._lent[copy.folder] = copy
        return copy.folder

    def give_back(self, folder: Path) -> None:
        copy = self._lent.pop(folder, None)
        if copy and not _stays_in_use(folder):
            with suppress(OSError):
                copy.move(self._new_folder() / "tree")
                self._idle.insert(0, copy)

    def close(self) -> None:
        """Keep the trees for the next review. Call it once the review's processes have ended."""
        with self._lock, self._cleanup:
            copies, self._idle, self._lent = [*self._idle, *self._lent.values()], [], {}
            if copies and self._kept:
                for copy in copies:
                    with suppress(OSError, RecursionError):
                        self._keep(copy, self._kept)

    @cached_property
    def _work_area(self) -> Path | None:
        """Where trees are while we use them. None if they cannot be reused safely."""
        area = self._scratch
        if self._kept and not _can_rename(area, self._kept):
            # The cache is on another file system. Only a sandbox can work there, because other
            # runs would find tools' settings in the folders above it.
            if self._sandboxed and os.access(self._kept, os.W_OK):
                area = self._cleanup.enter_context(scratch_folder(self._kept))
            else:
                self._kept = None
        with suppress(OSError):
            return area if notices_every_write(area, flush=not self._sandboxed) else None
        return None

    def _new_folder(self) -> Path:
        assert self._work_area
        return self._work_area / f"idle-{uuid.uuid4().hex}"

    def _reuse(self, snapshot: Snapshot, folder: Path) -> TreeCopy:
        for copy in self._candidates(snapshot.repository):
            try:
                copy.move(folder)
                copy.remove_changes(snapshot)
                return copy
            except (OSError, RecursionError):
                # A run made it unfit. It is deleted with the work area.
                if copy.folder == folder:
                    folder.parent.rename(self._new_folder())
        return TreeCopy(folder, snapshot.repository)

    def _candidates(self, repository: str) -> Iterator[TreeCopy]:
        while self._idle:
            yield self._idle.pop()
        for kept in list(self._kept.glob(f"kept-{repository}-*")) if self._kept else ():
            try:
                ours = kept.rename(self._new_folder())
                copy = TreeCopy(ours / "tree", repository)
                copy.load_record(ours / "record")
            except (OSError, ValueError, TypeError):
                continue  # Another review took it first, or it is damaged.
            yield copy

    def _keep(self, copy: TreeCopy, kept: Path) -> None:
        # What a run added, such as a granted `.env`, must not stay in the cache.
        copy.remove_additions()
        home = self._new_folder()
        copy.move(home / "tree")
        copy.save_record(home / "record")
        home.rename(kept / f"kept-{copy.repository}-{uuid.uuid4().hex}")


def _can_rename(source: Path, target: Path) -> bool:
    name = uuid.uuid4().hex
    with suppress(OSError):
        target.mkdir(parents=True, exist_ok=True, mode=0o700)
        (source / name).mkdir()
        (source / name).rename(target / name).rmdir()
        return True
    return False


def _stays_in_use(folder: Path) -> bool:
    """Whether a process of the run lives on: a daemon, or a sandbox that is not yet gone."""
    import psutil  # slow to import

    def uses_it(process: psutil.Process) -> bool:
        with suppress(psutil.Error, OSError):
            return f"{process.cwd()}/".startswith(f"{folder}/") or (
                process.name() == "bwrap" and str(folder) in process.cmdline()
            )
        return False

    for _ in range(50):
        if not any(map(uses_it, psutil.process_iter())):
            return False
        time.sleep(0.01)
    return True
