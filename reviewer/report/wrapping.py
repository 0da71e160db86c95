"""Breaking a report's prose at words. Quoted code and commands stay whole, for copying."""

import re

from click import unstyle

_VERBATIM = re.compile(r" *(\d+ )?\| |  (rerun|apply the fix): |Transcript: ")
_CHECK = re.compile(r"[A-Z]{4,7} +\S.*?  +|( *- )| *")
# A line that starts with `::` or `##` is a command to a CI runner.
_BREAK = re.compile(r"(?<=\S) (?=[^\s:#])")
_NARROWEST = 40


def wrapped(text: str, width: int) -> str:
    return "\n".join(_line(line, max(width, _NARROWEST)) for line in text.split("\n"))


def _line(line: str, width: int) -> str:
    plain = unstyle(line)
    if len(plain) <= width or _VERBATIM.match(plain):
        return line
    lead = _CHECK.match(plain)
    start = lead[0] if lead else ""
    hang = len(start) if start.strip() and len(start) < width // 2 else 4
    first, *words = _BREAK.split(line)
    lines, length = [first], len(unstyle(first))
    for word in words:
        length += 1 + len(unstyle(word))
        if length > width:
            lines.append(" " * hang + word)
            length = hang + len(unstyle(word))
        else:
            lines[-1] += f" {word}"
    return "\n".join(lines)
