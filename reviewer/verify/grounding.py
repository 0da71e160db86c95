"""Checking that a quote is in the file that it is said to be in."""

import bisect
import itertools
import posixpath
import re
from collections.abc import Callable

from reviewer.change import Snapshot
from reviewer.findings import Quote
from reviewer.masking import MASK
from reviewer.text import printable, squeeze

_GUTTER = re.compile(r"^[+\- ]?\s*\d+ \| ?", re.MULTILINE)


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
        # A few letters are in every file.
        if len(wanted) >= 6 or wanted == first[1]:
            spans.append((first[0], last[0]))
    if not spans:
        return None
    start, end = min(spans, key=lambda span: abs(span[0] - near))
    return Quote(path=path, line=start, text=mask("\n".join(lines[start - 1 : end])))


def span(quote: Quote) -> range:
    return range(quote.line, quote.line + quote.text.count("\n") + 1)
