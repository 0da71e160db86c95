"""The files of one side, read from git's objects and never from the disk."""

import os
import posixpath
import shutil
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path

from reviewer.change.entries import (
    FILE,
    LINK,
    NOT_FILES,
    SUBMODULE,
    Entry,
    parent_folders,
    write_index,
)
from reviewer.change.kinds import is_python
from reviewer.change.lfs import attribute_files
from reviewer.change.origin import Origin
from reviewer.change.store import Store
from reviewer.change.text import user_text
from reviewer.errors import UsageError
from reviewer.util.text import decode, digest

__all__ = ["FILE", "LINK", "SUBMODULE", "Entry", "Snapshot"]

_MOST_LINKS = 40


class Snapshot:
    def __init__(self, store: Store, entries: Mapping[str, Entry], origin: Origin) -> None:
        self._store, self.entries, self._origin = store, entries, origin

    @classmethod
    def of(cls, store: Store, tree: str) -> "Snapshot":
        origin = Origin(store, tree)
        return cls(store, origin.entries, origin)

    def at(self, tree: str) -> "Snapshot":
        """Another tree of the repository. It is quicker than `of` when the two are alike."""
        return Snapshot(self._store, self._origin.entries_at(tree), self._origin)

    @cached_property
    def id(self) -> str:
        """A hash of all that `check_out` writes."""
        paths = sorted(self.versions)
        listing = "\0".join([*paths, *map(self.versions.__getitem__, paths)])
        return sha256(os.fsencode(listing)).hexdigest()

    @property
    def repository(self) -> str:
        """A short name for the repository, the same in all of its worktrees."""
        return digest(self._store.user_objects)[:16]

    @cached_property
    def on_disk(self) -> Mapping[str, Entry]:
        """The entries, with each submodule replaced by its files where its commit is here."""
        return self._origin.submodules.expand(self.entries)

    @cached_property
    def versions(self) -> dict[str, str]:
        """For each path on disk, a name for what is written there."""
        versions = {path: mode + blob for path, (mode, blob) in self.on_disk.items()}
        return versions | {path: f"{versions[path]} lfs" for path in self._large_files}

    @cached_property
    def folders(self) -> set[str]:
        return parent_folders(self.on_disk)

    @cached_property
    def conversions(self) -> str:
        """A hash of the attributes and settings by which git converts files as it writes them."""
        return digest(self._attribute_files, self._store.conversion_settings)

    @cached_property
    def _attribute_files(self) -> dict[str, Entry]:
        return attribute_files(self.on_disk)

    @cached_property
    def _large_files(self) -> dict[str, Path]:
        return self._origin.large_files.find(self.on_disk)

    @cached_property
    def files(self) -> list[str]:
        """Regular files. Links are left out, so no path read here can lead out of the tree."""
        return sorted([path for path, (mode, _) in self.entries.items() if mode not in NOT_FILES])

    def files_in(self, prefix: str) -> list[str]:
        """The regular files whose paths start with this."""
        start = bisect_left(self.files, prefix)
        return self.files[start : bisect_right(self.files, prefix, key=lambda p: p[: len(prefix)])]

    def __contains__(self, path: str) -> bool:
        return path in self.entries and self.entries[path].is_file

    def size(self, path: str) -> int:
        return self._store.size(self.entries[path].blob)

    def read(self, path: str) -> bytes | None:
        return self._store.read(self.entries[path].blob) if path in self else None

    def text(self, path: str) -> str | None:
        if (data := self.read(path)) is None:
            return None
        if is_python(path):
            # Python source declares its own encoding. The linter reports a wrong one.
            with suppress(SyntaxError, ValueError, LookupError):
                return decode_source(data)
        return decode(data).replace("\r\n", "\n")

    def resolve(self, path: str) -> str | None:
        """The path with every link in it followed. None if they lead out of the tree, or loop."""
        done, left, links = "", path.split("/"), 0
        while left:
            step = posixpath.normpath(posixpath.join(done, left.pop(0)))
            if step.split("/")[0] == ".." or links > _MOST_LINKS:
                return None
            entry = self.on_disk.get(step)
            if entry and entry.mode == LINK:
                target = os.fsdecode(self._store.read(entry.blob))
                if target.startswith("/"):
                    return None
                left, links = [*target.split("/"), *left], links + 1
            else:
                done = step
        return done

    def user_text(self, path: str) -> str | None:
        """A rule file, which must be UTF-8."""
        data = self._through_links(path)
        return None if data is None else user_text(data, path)

    def policy_text(self, path: str) -> str | None:
        data = self._through_links(path)
        return None if data is None else decode(data)

    def _through_links(self, path: str) -> bytes | None:
        """A link that leads to no file is refused, so that it cannot pass for no policy."""
        entry = self.on_disk.get(self.resolve(path) or "")
        if entry and entry.is_file:
            return self._store.read(entry.blob)
        if path in self.on_disk and self.on_disk[path].mode == LINK:
            fix = "link it to a committed file by a relative path, or commit the file itself"
            raise UsageError(f"{path} is a link that leads to no file in the repository", fix)
        return None

    def lines(self, path: str) -> list[str]:
        """Lines as git counts them, without their ends."""
        text = self.text(path)
        return text.removesuffix("\n").split("\n") if text else []

    def with_files(self, files: Mapping[str, bytes | Entry | None]) -> "Snapshot":
        """A copy with files written or, for None, removed."""
        entries = dict(self.entries)
        for path, content in files.items():
            if content is None:
                entries.pop(path, None)
            elif isinstance(content, Entry):
                entries[path] = content
            else:
                entries[path] = Entry(FILE, self._store.write(content))
        _drop_displaced(entries, {p for p in files if p in entries and p not in self.entries})
        return Snapshot(self._store, entries, self._origin)

    def with_paths_from(self, other: "Snapshot", paths: Iterable[str]) -> "Snapshot":
        """A copy in which these paths are as `other` has them, present or absent."""
        ours, theirs = self.entries, other.entries
        return self.with_files({p: theirs.get(p) for p in paths if ours.get(p) != theirs.get(p)})

    def only(self, paths: Iterable[str]) -> "Snapshot":
        """A copy with just these files, written out as they would be in the whole tree."""
        entries = {**attribute_files(self.entries), **{path: self.entries[path] for path in paths}}
        return Snapshot(self._store, entries, self._origin)

    def containing(self, text: str, *, regex: bool = False) -> list[str]:
        """The files with a line that holds some text, or matches a POSIX extended expression."""
        pattern = os.fsdecode(text.replace("\0", "").encode(errors="replace"))
        return self._origin.search(self.entries, "-E" if regex else "-F", pattern)

    def check_out(self, folder: Path, paths: Iterable[str] | None = None) -> None:
        """Write every file, or only those at `paths`. None of them may be in the folder yet."""
        entries = self.on_disk if paths is None else {path: self.on_disk[path] for path in paths}
        folder.mkdir(parents=True, exist_ok=True)
        if not entries:
            return
        index = write_index(self._store, {**self._attribute_files, **entries})
        listing = os.fsencode("".join(f"{path}\0" for path in entries))
        arguments = ("checkout-index", "-z", "--stdin")
        self._store.run(*arguments, stdin=listing, index=index, work_tree=folder)
        for path, entry in entries.items():
            if path in self._large_files:
                shutil.copyfile(self._large_files[path], folder / path)
            if entry.is_file and is_python(path):
                # mypy and Python trust a cache when size and time match. Deriving the time from the
                # content keeps those caches valid between trees, and invalidates them on any edit.
                mtime = 10**9 + int(entry.blob[:12], 16) % (6 * 10**8)
                os.utime(f"{folder}/{path}", (mtime, mtime), follow_symlinks=False)


def _drop_displaced(entries: dict[str, Entry], added: set[str]) -> None:
    """A path cannot be both a file and a folder. What was added takes the place."""
    for path in added:
        for folder in parent_folders([path]) - added:
            entries.pop(folder, None)
    if added and (were_folders := added & parent_folders(entries)):
        inside = tuple(f"{folder}/" for folder in were_folders)
        for path in [path for path in entries if path.startswith(inside)]:
            del entries[path]
