"""A plan's sentences, and the plan without some of them."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from reviewer.text import squeeze

_MARKERS = re.compile(r"\s*(?:>\s*|(?:#{1,6}|[-*+•]|\d+[.)]|\[[ xX]\])\s+)*")
_FENCE = re.compile(r"`{3,}(?!.*`)|~{3,}")
_LABEL = re.compile(r"[*_]*[A-Z][\w -]{0,24}[*_]*:")
_END = re.compile(
    r"(?<!\b\w\.\w)(?<!\b[DM]r)(?<!\bMs)(?<!\bvs)(?<!\betc)(?<![.!?…])[.!?…]+[\"'”)*_]*(?=\s)"
    r"|[\u3002\uff01\uff1f]+"
)


class Sentence(NamedTuple):
    start: int
    end: int
    line: int
    text: str
    is_heading: bool


def sentences(text: str) -> list[Sentence]:
    """Code blocks and tables have none. A list's bullet or number is no part of its sentence."""
    found = []
    for start, stop, is_heading in _paragraphs(text):
        for end in [*(match.end() for match in _END.finditer(text, start, stop)), stop]:
            if (words := text[start:end]).strip():
                first = end - len(words.lstrip())
                line = text.count("\n", 0, first) + 1
                found.append(Sentence(first, end, line, squeeze(words), is_heading))
            start = end
    return found


def _paragraphs(text: str) -> Iterator[tuple[int, int, bool]]:
    fence, offset, quoted = "", 0, False
    paragraph: tuple[int, int, bool] | None = None
    for line in text.split("\n"):
        markers = _markers(line)
        body = line[len(markers) :].rstrip()
        start, offset = offset + len(markers), offset + len(line) + 1
        mark = _FENCE.match(body)
        is_prose = not (fence or mark or body.startswith("|")) and bool(re.search(r"\w", body))
        if mark and (not fence or mark[0].startswith(fence)):
            fence = "" if fence else mark[0]
        opens_a_quote, quoted = ">" in markers and not quoted, ">" in markers
        starts_afresh = opens_a_quote or bool(markers.strip("> \t") or _LABEL.match(body))
        if paragraph and is_prose and not starts_afresh and not paragraph[2]:
            paragraph = paragraph[0], start + len(body), False
            continue
        if paragraph:
            yield paragraph
        paragraph = (start, start + len(body), "#" in markers) if is_prose else None
    if paragraph:
        yield paragraph


def _markers(line: str) -> str:
    match = _MARKERS.match(line)
    return match[0] if match else ""


def without(text: str, unwanted: Iterable[Sentence]) -> str:
    """Every other word stays on its line, so the lines that a report cites are the file's."""
    kept = text
    for sentence in sorted(unwanted, reverse=True):
        breaks = "\n" * text.count("\n", sentence.start, sentence.end)
        kept = kept[: sentence.start] + breaks + kept[sentence.end :].lstrip(" \t")
    return "\n".join(
        new if new == old else "" if _markers(new) == new else new.rstrip()
        for old, new in zip(text.split("\n"), kept.split("\n"), strict=True)
    )
