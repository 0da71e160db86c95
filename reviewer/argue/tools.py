"""What a model may look up. It reads git's objects, so history, ignored files and whatever lies
outside the tree or behind a link do not exist for it.
"""

import posixpath
import re
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from typing import Annotated, Literal

from reviewer.argue.listing import row
from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.models import Choice, Reply, Tool

_PAGE = 300  # lines
_HITS = 60
_LARGEST = 2 * 2**20

Side = Annotated[Literal["head", "base"], Choice]


class ReadFile(Reply):
    """Read up to 300 numbered lines of a file, or list a folder."""

    path: str
    """From the repository's root. "." lists the root."""
    side: Side
    """`head` is after the change, and `base` is before it."""
    start: int
    """The first line, from 1."""
    end: int


class Search(Reply):
    """Find the lines that contain a piece of text. It is literal and case-sensitive."""

    text: str
    side: Side
    paths: str
    """A glob such as `src/*.py`, or "" for every file."""


def reading_tools(sides: Mapping[str, Snapshot], mask: Callable[[str], str]) -> list[Tool]:
    """`sides` has the keys `head` and `base`."""

    def read(call: ReadFile) -> str:
        snapshot, path = sides[call.side], posixpath.normpath(call.path)
        if path not in snapshot:
            return _listing(snapshot, path)
        if not _is_text(snapshot, path):
            raise StepError("that file is binary or too large")
        lines = snapshot.lines(path)
        first = max(call.start, 1)
        last = min(call.end if call.end >= first else len(lines), first + _PAGE - 1, len(lines))
        # Masked from earlier on, so that a page that starts inside a private key hides it too.
        lead = max(first - 100, 1)
        page = mask("\n".join(lines[lead - 1 : last])).split("\n")[first - lead :]
        rows = [
            row(" ", n, text[:500]) for n, text in zip(range(first, last + 1), page, strict=False)
        ]
        return "\n".join([*rows, f"(the file has {len(lines)} lines)"])

    def search(call: Search) -> str:
        if len(call.text.strip()) < 2:
            raise StepError("give at least two characters to search for")
        snapshot, hits = sides[call.side], []
        for path in snapshot.containing(call.text):
            if _chosen(path, call.paths) and _is_text(snapshot, path):
                for number, text in enumerate(snapshot.lines(path), 1):
                    # A hit inside a secret would let it be guessed a letter at a time.
                    if call.text in text and call.text in (shown := mask(text)):
                        hits.append(f"{path}:{number}: {shown.strip()[:200]}")
                    if len(hits) > _HITS:
                        return "\n".join([*hits[:_HITS], "(there are more; narrow the search)"])
        return "\n".join(hits) or "No line contains that text."

    return [Tool("read_file", ReadFile, read), Tool("search", Search, search)]


def _chosen(path: str, glob: str) -> bool:
    glob = re.sub(r"\*\*/?", "*", glob.removeprefix("./"))
    return glob in ("", ".") or fnmatchcase(path, glob) or path.startswith(glob.rstrip("/") + "/")


def _is_text(snapshot: Snapshot, path: str) -> bool:
    return snapshot.size(path) <= _LARGEST and b"\0" not in (snapshot.read(path) or b"")


def _listing(snapshot: Snapshot, folder: str) -> str:
    prefix = "" if folder == "." else f"{folder}/"
    inside = (path.removeprefix(prefix) for path in snapshot.files if path.startswith(prefix))
    names = dict.fromkeys("".join(path.partition("/")[:2]) for path in inside)
    if not names:
        raise StepError(
            "that side has no such file or folder; paths start at the repository's root"
        )
    return "\n".join(list(names)[:_PAGE])
