"""Dividing a change into parts that each fit one conversation."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from reviewer.change import Change, FileChange
from reviewer.findings import Unreviewed
from reviewer.languages import language_of
from reviewer.model_review.reading.listing import diff_rows, heading
from reviewer.models.budget import estimate_tokens
from reviewer.util.text import digest

_COSTLY_TOKENS = 15_000


@dataclass(frozen=True)
class Piece:
    path: str
    text: str

    @property
    def tokens(self) -> int:
        return estimate_tokens(self.text)


@dataclass(frozen=True)
class Part:
    pieces: tuple[Piece, ...]

    @property
    def paths(self) -> list[str]:
        return list(dict.fromkeys(piece.path for piece in self.pieces))

    @property
    def text(self) -> str:
        return "\n\n".join(piece.text for piece in self.pieces)


def divide(
    change: Change, files: list[FileChange], limit: int, is_test: Callable[[str], bool]
) -> tuple[list[Part], list[Unreviewed]]:
    """Parts of at most `limit` tokens. A hunk that is in none of them is listed as unreviewed."""
    sources = {_stem(f.path): f.path for f in files if language_of(f.path) and not is_test(f.path)}
    placed: list[tuple[str, Piece]] = []
    unread: list[Unreviewed] = []
    for file in files:
        # A test goes with the module that it is named after.
        home = sources.get(_stem(file.path), file.path) if is_test(file.path) else file.path
        for index, piece in enumerate(_pieces(change, file, limit, unread.append)):
            steps = (posixpath.dirname(home), home, (file.path, index))
            placed.append(("".join(f"{int(digest(s)[:8], 16):032b}" for s in steps), piece))
    halves = _halve(placed, limit, 0)
    parts = [Part(tuple(sorted(half, key=lambda p: (is_test(p.path), p.path)))) for half in halves]
    return parts, list(dict.fromkeys(unread))


def costly_files(parts: list[Part]) -> tuple[str, ...]:
    """A note, if a few files make most of a large diff."""
    sizes = Counter[str]()
    for piece in (piece for part in parts for piece in part.pieces):
        sizes[piece.path] += piece.tokens
    large = {path: size for path, size in sizes.most_common(5) if size > _COSTLY_TOKENS}
    if sum(large.values()) * 2 <= sizes.total():
        return ()
    return (
        f"{', '.join(large)} made about {sum(large.values()):,} of the diff's {sizes.total():,}"
        " tokens. To keep a vendored or generated file from the model, list the file under"
        " `generated` in the policy, or mark it `linguist-vendored` in .gitattributes.",
    )


def _stem(path: str) -> str:
    return re.sub(r"^test_|_test$", "", posixpath.basename(path).split(".")[0]).strip("_")


def _pieces(
    change: Change, file: FileChange, limit: int, leave_out: Callable[[Unreviewed], None]
) -> Iterator[Piece]:
    title = heading(change, file)
    rows, size = [title], estimate_tokens(title)
    room = limit - size - 10
    for text in diff_rows(change, file):
        if (needed := estimate_tokens(text)) > room:
            if not text.startswith(" "):
                reason = "a changed line is too long for one conversation (reviewer.part_tokens)"
                leave_out(Unreviewed(path=file.path, reason=reason, required=True))
            text = f"{text[:60]} [line cut]"
            needed = estimate_tokens(text)
        if size + needed > limit:
            yield Piece(file.path, "\n".join(rows))
            rows, size = [f"{title}, continued"], limit - room
        rows.append(text)
        size += needed
    yield Piece(file.path, "\n".join(rows))


def _halve(placed: list[tuple[str, Piece]], limit: int, depth: int) -> Iterator[list[Piece]]:
    """Split by the bits of a hash of folder, then module, then file, until each half fits.

    Related files are thus the last to be separated. An edit to one file leaves the other parts
    identical, so their replies come from the cache.
    """
    if not placed:
        return
    if len(placed) == 1 or sum(piece.tokens for _, piece in placed) <= limit:
        yield [piece for _, piece in placed]
        return
    halves = defaultdict(list)
    for index, (bits, piece) in enumerate(placed):
        halves[bits[depth : depth + 1] or str(index % 2)].append((bits, piece))
    for bit in sorted(halves):
        yield from _halve(halves[bit], limit, depth + 1)
