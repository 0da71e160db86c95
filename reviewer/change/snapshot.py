"""The files of one side, read from git's objects and never from the disk."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property
from importlib.util import decode_source
from pathlib import Path
from typing import NamedTuple

from reviewer.change.kinds import is_python
from reviewer.change.store import Store
from reviewer.text import decode, digest

FILE, LINK, SUBMODULE = "100644", "120000", "160000"


class Entry(NamedTuple):
    mode: str
    blob: str

    @property
    def is_file(self) -> bool:
        return self.mode not in (LINK, SUBMODULE)


class Snapshot:
    def __init__(self, store: Store, entries: Mapping[str, Entry]) -> None:
        self._store = store
        self.entries = entries

    @classmethod
    def of(cls, store: Store, tree: str) -> "Snapshot":
        entries = {}
        for record in store.names("ls-tree", "-r", "-z", "--full-tree", tree):
            header, path = record.split("\t", 1)
            mode, _, blob = header.split()
            entries[path] = Entry(mode, blob)
        return cls(store, entries)

    @cached_property
    def id(self) -> str:
        """Equal for equal content."""
        return digest(self.entries)

    @cached_property
    def files(self) -> list[str]:
        """Regular files. Links are left out, so no path read here can lead out of the tree."""
        return sorted(path for path, entry in self.entries.items() if entry.is_file)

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
            # Python source declares its own encoding. A file that lies is left to the linter.
            with suppress(SyntaxError, ValueError, LookupError):
                return decode_source(data)
        return decode(data).replace("\r\n", "\n")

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
        return Snapshot(self._store, entries)

    def taking(self, other: "Snapshot", wanted: Callable[[str], bool]) -> "Snapshot":
        """A copy in which the wanted paths are as `other` has them, present or absent."""
        paths = filter(wanted, self.entries.keys() | other.entries.keys())
        return self.with_files({path: other.entries.get(path) for path in paths})

    @cached_property
    def _index(self) -> Path:
        index = self._store.new_index()
        listing = "".join(f"{e.mode} {e.blob}\t{path}\0" for path, e in self.entries.items())
        self._store.run(
            "update-index", "-z", "--index-info", stdin=os.fsencode(listing), index=index
        )
        return index

    def containing(self, text: str, *, regex: bool = False) -> list[str]:
        """The files with a line that holds some text, or matches a POSIX extended expression."""
        how = ("--cached", "-lz", "--text", "--no-color", "-E" if regex else "-F")
        pattern = os.fsdecode(text.replace("\0", "").encode(errors="replace"))
        return self._store.names("grep", *how, "-e", pattern, index=self._index, ok=(0, 1))

    def check_out(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        self._store.run("checkout-index", "--all", index=self._index, work_tree=folder)
        for path in filter(is_python, self.files):
            # mypy and Python trust a cache when size and time match. A time drawn from the
            # content keeps their caches warm, and a changed file never looks unchanged.
            moment = 10**9 + int(self.entries[path].blob[:12], 16) % (6 * 10**8)
            with suppress(FileNotFoundError):
                os.utime(folder / path, (moment, moment), follow_symlinks=False)
