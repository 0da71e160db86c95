"""A plan's text: reading it, recognising it again, and finding a quote in it."""

import re
import sys
import unicodedata
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from reviewer.errors import UsageError
from reviewer.findings import Outcome, Quote
from reviewer.text import decode, digest, printable, squeeze

LARGEST = 100_000  # bytes
NOT_COMPARED = Outcome.of("plan", "skipped", "no model compared the change with the plan")

_TICKED = re.compile(r"\[[xX]\]")
_ELLIPSIS = re.compile(r"\.\.\.|…")
_LONGEST_GAP = 300  # letters
_SHORTEST_QUOTE = 6  # letters; fewer are in every plan


@dataclass(frozen=True)
class Plan:
    name: str
    text: str
    key: str
    """Names the plan as it was read. Copies that are masked or shortened keep it."""

    @cached_property
    def _letters(self) -> tuple[str, list[int]]:
        """The text's letters and digits, and the offset of each."""
        pairs = [(letter, at) for at, char in enumerate(self.text) for letter in _letters(char)]
        return "".join(letter for letter, _ in pairs), [at for _, at in pairs]

    def locate(self, quote: str) -> Quote | None:
        """The plan's own words for a quote. Models drop markup and undo wrapping as they copy,
        so only letters and digits are compared. An ellipsis may stand for a short stretch.
        """
        pieces = list(filter(None, map(_letters, _ELLIPSIS.split(quote))))
        is_a_line = pieces and pieces[0] in map(_letters, self.text.split("\n"))
        if max(map(len, pieces), default=0) < _SHORTEST_QUOTE and not is_a_line:
            return None
        letters, offsets = self._letters
        if not (found := _find(pieces, letters)):
            return None
        start, end = offsets[found[0]], offsets[found[-1]] + 1
        while start and not self.text[start - 1].isspace():
            start -= 1
        while end < len(self.text) and not self.text[end].isspace():
            end += 1
        line = self.text.count("\n", 0, start) + 1
        return Quote(path=self.name, line=line, text=self.text[start:end])

    def is_copy(self, data: bytes) -> bool:
        return _key(_text(data)) == self.key

    @property
    def notes(self) -> list[str]:
        if (at := self.text.find("\ufffd")) < 0:
            return []
        line = self.text.count("\n", 0, at) + 1
        return [f"Some of the plan could not be read, first on line {line}. Save it as UTF-8."]


def load_plan(path: str | Path) -> Plan:
    """The plan in a file or, for `-`, on standard input."""
    if str(path) == "-":
        return parse_plan(sys.stdin.buffer.read(LARGEST + 1), "<stdin>")
    try:
        with open(path, "rb") as file:
            return parse_plan(file.read(LARGEST + 1), str(path))
    except OSError as error:
        fix = "give the path of a text or Markdown file"
        raise UsageError(f"cannot read the plan {path}: {error.strerror}", fix) from None


def parse_plan(data: bytes, name: str) -> Plan:
    if b"\0" in data:
        raise UsageError(f"the plan {name} is not UTF-8 text", "save it as UTF-8 text or Markdown")
    if len(data) > LARGEST:
        fix = "split it into plans that can be carried out one at a time"
        raise UsageError(f"the plan {name} is larger than {LARGEST:,} bytes", fix)
    if not _letters(decode(data)):
        raise UsageError(f"the plan {name} is empty", "write down the goal and the steps first")
    text = _text(data)
    return Plan(name, text, _key(text))


def _find(pieces: list[str], letters: str) -> range | None:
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


def _text(data: bytes) -> str:
    return printable(unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", decode(data))))


def _key(text: str) -> str:
    """Wrapping the lines again, or ticking off steps, does not make another plan."""
    return digest(squeeze(_TICKED.sub("[ ]", text)))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", text).casefold()))
