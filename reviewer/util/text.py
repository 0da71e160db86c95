"""Making untrusted text stable, short and inert."""

import hashlib
import json
import re
from collections.abc import Sequence

_VOLATILE = [
    (re.compile(r"\b0x[0-9a-fA-F]{6,}\b"), "0x..."),
    (re.compile(r"\bid='\d{9,}'"), "id='...'"),
    (re.compile(r"(?<![^\s'\"(])[^\s'\"(]*/pytest-of-[^/\s]+/pytest-\d+(/popen-gw\d+)?"), "<tmp>"),
    (re.compile(r"(?:/tmp|<tmp>)/tmp\w{8}"), "<tmp>"),
    (re.compile(r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d[.,]\d+"), "<time>"),
    (re.compile(r"\b[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[0-9a-f]{4}-[0-9a-f]{12}\b"), "<uuid>"),
    (re.compile(r" in \d+\.\d+ ?s(econds)?\b( \(\d+:\d\d:\d\d\))?"), ""),
]
# Terminal controls, and the characters that hide or reorder text.
_UNPRINTABLE = re.compile(
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u2028-\u202e\u2060-\u2069\ufeff"
    "\ud800-\udfff\U000e0000-\U000e007f]"
)


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def digest(*parts: object) -> str:
    """A content hash of JSON-like values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()


def stable(text: str) -> str:
    """Drop what differs between two identical runs: addresses, temporary paths and timings."""
    for pattern, replacement in _VOLATILE:
        text = pattern.sub(replacement, text)
    return text


def printable(text: str) -> str:
    """Spell out control and invisible characters, keeping newlines and tabs."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def squeeze(text: str) -> str:
    """One line, with single spaces."""
    return " ".join(text.split())


def trim(text: str, limit: int) -> str:
    """Keep the start and the end of a long text, and say how much is missing."""
    if len(text) <= limit:
        return text
    half, gap = limit // 2, "\n" if "\n" in text else " "
    return gap.join(
        [text[:half], f"[... {len(text) - 2 * half:,} characters cut ...]", text[-half:]]
    )


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], limit: int = 5, separator: str = ", ") -> str:
    """The first few of a list, and how many more there are."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return separator.join(names[:limit]) + rest


def words(text: str) -> set[str]:
    return set(re.findall(r"[^\W\d]\w*", text))


def tokens(text: str) -> set[str]:
    """Words and numbers."""
    return set(re.findall(r"\w+", text))
