"""The tools with which a model reads the code.

Files are read from git's objects, so a model cannot reach history, ignored files, the targets of
links, or anything else outside the tree.
"""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from fnmatch import fnmatchcase
from itertools import islice
from typing import Annotated, Literal

from reviewer.change import Snapshot
from reviewer.errors import StepError
from reviewer.languages import outline
from reviewer.model_review.reading.listing import row
from reviewer.models import Choice, Reply, Tool

_PAGE = 300  # lines
_HITS = 40
_AROUND = 2  # lines shown on each side of a hit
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
    """Find a piece of text, and see the lines around it. It is literal and case-sensitive."""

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
        rows = _rows(lines, range(first, last + 1), mask)
        return "\n".join([*rows, f"(the file has {len(lines)} lines)"])

    def search(call: Search) -> str:
        if len(call.text.strip()) < 2:
            raise StepError("give at least two characters to search for")
        hits = list(islice(_hits(sides[call.side], call, mask), _HITS + 1))
        more = ["(there are more; narrow the search)"] if len(hits) > _HITS else []
        return "\n".join([*hits[:_HITS], *more]) or "No line contains that text."

    return [Tool("read_file", ReadFile, read), Tool("search", Search, search)]


def _rows(lines: list[str], numbers: range, mask: Callable[[str], str]) -> list[str]:
    # Masked from earlier on, so that rows from the middle of a private key are hidden too.
    lead = max(numbers.start - 100, 1)
    masked = mask("\n".join(lines[lead - 1 : numbers.stop - 1])).split("\n")[numbers.start - lead :]
    return [row(" ", number, text[:500]) for number, text in zip(numbers, masked, strict=False)]


def _hits(snapshot: Snapshot, call: Search, mask: Callable[[str], str]) -> Iterator[str]:
    for path in snapshot.containing(call.text):
        if not (_chosen(path, call.paths) and _is_text(snapshot, path)):
            continue
        lines, shown_to = snapshot.lines(path), 0
        file = outline(snapshot, path)
        for number, text in enumerate(lines, 1):
            # A hit inside a secret would let it be guessed a letter at a time.
            if number > shown_to and call.text in text and call.text in mask(text):
                scopes = ".".join(scope.name for scope in file.around(number))
                first = max(number - _AROUND, shown_to + 1)
                shown_to = min(number + _AROUND, len(lines))
                title = f"{path}:{number}" + (f" in {scopes}" if scopes else "")
                yield "\n".join([title, *_rows(lines, range(first, shown_to + 1), mask)])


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
