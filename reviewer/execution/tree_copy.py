"""A folder that can be made equal to a snapshot again, by rewriting only what differs.

A file counts as untouched while it has the inode and the ctime that it had when we wrote it. The
kernel sets the ctime on every change of content, mode, owner or links, and no program can set it
back.
"""

import json
import mmap
import os
import shutil
import stat
import time
from collections.abc import Collection, Iterator, Set
from contextlib import suppress
from pathlib import Path

from reviewer.change import Snapshot


class TreeCopy:
    def __init__(self, folder: Path, repository: str) -> None:
        self.folder, self.repository = folder, repository
        self._files: dict[str, str] = {}
        self._folders: Set[str] = set()
        self._conversions = ""

    def move(self, folder: Path) -> None:
        folder.parent.mkdir(parents=True, exist_ok=True)
        self.folder = self.folder.rename(folder)

    def save_record(self, file: Path) -> None:
        file.write_text(json.dumps([self._conversions, self._files]))

    def load_record(self, file: Path) -> None:
        self._conversions, files = json.loads(file.read_bytes())
        self._files = dict(files)

    def remove_changes(self, snapshot: Snapshot) -> None:
        """Leave only the files that we wrote, that are untouched, and that the snapshot has."""
        known = self._files if self._conversions == snapshot.conversions else {}
        versions, self._folders = snapshot.versions, snapshot.folders
        self._files = {}
        for path, entry in self._walk(versions):
            status = entry.stat(follow_symlinks=False)
            if (record := _record(versions[path], status)) == known.get(path):
                self._files[path] = record
            else:
                os.unlink(f"{self.folder}/{path}")

    def remove_additions(self) -> None:
        """Quicker than `remove_changes`, because it looks at names alone."""
        for _ in self._walk(self._files):
            pass

    def write_missing(self, snapshot: Snapshot) -> None:
        versions, self._conversions = snapshot.versions, snapshot.conversions
        self._folders = snapshot.folders
        missing = [path for path in versions if path not in self._files]
        snapshot.check_out(self.folder, missing)
        for path in missing:
            status = os.lstat(f"{self.folder}/{path}")
            self._files[path] = _record(versions[path], status)
        # An edit within the same tick of the file system's clock would leave the ctime as it is.
        wait_for_next_tick(self.folder)

    def _walk(self, files: Collection[str]) -> Iterator[tuple[str, os.DirEntry[str]]]:
        """The files at these paths. Everything else is removed on the way."""
        usual = _folder_state(self.folder.parent)
        if _folder_state(self.folder) != usual:
            raise OSError(f"the permissions of {self.folder} have changed")
        pending = [""]
        while pending:
            prefix = pending.pop()
            # With a descriptor, each `stat` has one name to look up and not a whole path.
            folder = os.open(f"{self.folder}/{prefix}", os.O_RDONLY | os.O_DIRECTORY)
            try:
                for entry in list(os.scandir(folder)):
                    path = prefix + entry.name
                    if not entry.is_dir(follow_symlinks=False):
                        if path in files:
                            yield path, entry
                        else:
                            os.unlink(entry.name, dir_fd=folder)
                    elif path in self._folders and _folder_state(f"{self.folder}/{path}") == usual:
                        pending.append(f"{path}/")
                    else:
                        shutil.rmtree(entry.name, dir_fd=folder)
            finally:
                os.close(folder)


def _record(version: str, status: os.stat_result) -> str:
    return f"{version} {status.st_ino} {status.st_ctime_ns}"


def _folder_state(folder: str | Path) -> tuple[int, int, list[str]]:
    """A folder's ctime changes with what is in it, so its permissions are compared instead."""
    status, attributes = os.lstat(folder), []
    with suppress(AttributeError, OSError):  # not every system has extended attributes
        attributes = sorted(os.listxattr(folder))
    return stat.S_IMODE(status.st_mode), status.st_gid, attributes


def wait_for_next_tick(folder: Path) -> None:
    os.utime(folder)
    start = folder.stat().st_ctime_ns
    for _ in range(3000):
        os.utime(folder)
        if folder.stat().st_ctime_ns != start:
            return
        time.sleep(0.001)


def notices_every_write(folder: Path, *, flush: bool) -> bool:
    """Some file systems, tmpfs among them, keep the ctime when a mapped file is written to."""
    with (folder / "probe").open("w+b", buffering=0) as file:
        file.write(b"a")
        before = os.fstat(file.fileno()).st_ctime_ns
        wait_for_next_tick(folder)
        with mmap.mmap(file.fileno(), 1) as memory:
            memory[0] = memory[0] + 1
            if flush:
                memory.flush()
        return os.fstat(file.fileno()).st_ctime_ns != before
