"""Checking that what a model quotes, from code or from prose, is really there."""

import bisect
import itertools
import posixpath
import re
import unicodedata
from collections.abc import Callable
from functools import lru_cache

from reviewer.change import Snapshot
from reviewer.findings import Quote
from reviewer.util.masking import MASK
from reviewer.util.text import printable, squeeze

_GUTTER = re.compile(r"^[+\- ]?\s*\d+ \| ?", re.MULTILINE)
_ELLIPSIS = re.compile(r"\.\.\.|…")
_LONGEST_GAP = 300  # letters that an ellipsis may stand for
_SHORTEST = 6  # characters; a shorter quote counts only if it is a whole line


def locate(
    snapshot: Snapshot, path: str, quote: str, near: int, mask: Callable[[str], str]
) -> Quote | None:
    """The whole lines that hold the quote, nearest to line `near`. Only spacing may differ."""
    path = posixpath.normpath(path.strip("'\"") or ".")
    wanted = squeeze(_GUTTER.sub("", quote))
    if path not in snapshot or not re.search(r"\w", wanted):
        return None
    # The model saw the file with its secrets masked and its hidden characters spelled out.
    lines = [printable(line) for line in snapshot.lines(path)]
    if MASK in wanted:
        lines = [mask(line) for line in lines]
    filled = [(number, text) for number, line in enumerate(lines, 1) if (text := squeeze(line))]
    starts = [0, *itertools.accumulate(len(text) + 1 for _, text in filled)]
    spans = []
    for match in re.finditer(re.escape(wanted), " ".join(text for _, text in filled)):
        first, last = (
            filled[bisect.bisect(starts, at) - 1] for at in (match.start(), match.end() - 1)
        )
        if len(wanted) >= _SHORTEST or wanted == first[1]:
            spans.append((first[0], last[0]))
    if not spans:
        return None
    start, end = min(spans, key=lambda span: abs(span[0] - near))
    return Quote(path=path, line=start, text=mask("\n".join(lines[start - 1 : end])))


def span(quote: Quote) -> range:
    return range(quote.line, quote.line + quote.text.count("\n") + 1)


def is_comment(quote: Quote) -> bool:
    lines = filter(None, map(str.strip, quote.text.split("\n")))
    return all(line.startswith(("#", "//", "-- ")) for line in lines)


def locate_in_prose(path: str, text: str, quote: str) -> Quote | None:
    """The text's own words for a quote. An ellipsis may stand for a short stretch.

    Models drop markup and undo wrapping as they copy, so only letters and digits are compared.
    """
    pieces = list(filter(None, map(_letters, _ELLIPSIS.split(quote))))
    is_a_line = pieces and pieces[0] in map(_letters, text.split("\n"))
    if max(map(len, pieces), default=0) < _SHORTEST and not is_a_line:
        return None
    letters, offsets = _letters_with_offsets(text)
    if not (found := _find_in_order(pieces, letters)):
        return None
    start, end = offsets[found[0]], offsets[found[-1]] + 1
    while start and not text[start - 1].isspace():
        start -= 1
    while end < len(text) and not text[end].isspace():
        end += 1
    return Quote(path=path, line=text.count("\n", 0, start) + 1, text=text[start:end])


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))


@lru_cache(maxsize=2)
def _letters_with_offsets(text: str) -> tuple[str, list[int]]:
    pairs = [(letter, at) for at, char in enumerate(text) for letter in _letters(char)]
    return "".join(letter for letter, _ in pairs), [at for _, at in pairs]


def _find_in_order(pieces: list[str], letters: str) -> range | None:
    """The first stretch that has the pieces in order, each close to the one before."""
    for first in re.finditer(pieces[0], letters):
        end = first.end()
        for piece in pieces[1:]:
            if (at := letters.find(piece, end, end + _LONGEST_GAP + len(piece))) < 0:
                break
            end = at + len(piece)
        else:
            return range(first.start(), end)
    return None
