"""Where on a diff GitHub takes a comment, and a proved fix as a suggestion for those lines."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from reviewer.findings import Finding
from reviewer.github.api.client import Json
from reviewer.github.api.objects import File
from reviewer.util.masking import MASK
from reviewer.util.text import printable

_HEADER = re.compile(r"^@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@.*\n", re.MULTILINE)
_LONGEST_PATCH = 10_000


@dataclass(frozen=True)
class Suggestion:
    anchor: Json
    lines: list[str]
    """What replaces the lines at `anchor`."""


@dataclass(frozen=True)
class _Hunk:
    old_start: int
    new_start: int
    lines: list[str]

    def side(self, sign: str) -> dict[int, str]:
        """The lines of the old (-) or the new (+) file, by their numbers."""
        texts = (line[1:] for line in self.lines if line[:1] in (" ", sign))
        return dict(enumerate(texts, self.old_start if sign == "-" else self.new_start))


def anchor(finding: Finding, files: list[File]) -> Json | None:
    """A place that GitHub will take. One line outside its hunks would fail the whole review."""
    sign, side = ("-", "LEFT") if finding.side == "base" else ("+", "RIGHT")
    for file in files:
        path = file.previous_filename if side == "LEFT" else ""
        if finding.path == (path or file.filename) and any(
            finding.line in hunk.side(sign) for hunk in _hunks(file.patch)
        ):
            return {"path": file.filename, "line": finding.line, "side": side}
    return None


def suggestion(finding: Finding, files: list[File]) -> Suggestion | None:
    """None unless the whole fix lies in one hunk of the finding's file: a part is not proved."""
    patch = finding.fix.patch if finding.fix and finding.fix.proved else ""
    # A suggestion is applied as it is shown, so the patch must survive being shown.
    is_plain = printable(patch) == patch and MASK not in patch and "\n\\" not in patch
    paths = re.findall(r"^--- (.*)\n\+\+\+ (.*)", patch, re.MULTILINE)
    is_one_file = paths == [(f"a/{finding.path}", f"b/{finding.path}")]
    if not (is_plain and is_one_file) or patch.count("diff --git ") > 1:
        return None
    if len(patch) > _LONGEST_PATCH or not (edits := _edits(patch)):
        return None
    numbers = range(min(edits), max(edits) + 1)
    expected = {n: text for hunk in _hunks(patch) for n, text in hunk.side("-").items()}
    for hunk in (h for f in files if f.filename == finding.path for h in _hunks(f.patch)):
        head = hunk.side("+")
        if all(n in head and expected.get(n, head[n]) == head[n] for n in numbers):
            place = {"path": finding.path, "line": numbers[-1], "side": "RIGHT"}
            if len(numbers) > 1:
                place |= {"start_line": numbers[0], "start_side": "RIGHT"}
            return Suggestion(place, [line for n in numbers for line in edits.get(n, [head[n]])])
    return None


def _edits(patch: str) -> dict[int, list[str]]:
    """For each line that the patch changes or adds to, the lines that take its place."""
    edits: dict[int, list[str]] = {}
    for hunk in _hunks(patch):
        old = hunk.side("-")
        new: dict[int, list[str]] = {number: [] for number in old}
        number = hunk.old_start - 1
        for line in hunk.lines:
            if line[:1] in (" ", "-"):
                number += 1
            if line[:1] in (" ", "+") and old:
                new[max(number, hunk.old_start)].append(line[1:])
        edits |= {number: lines for number, lines in new.items() if lines != [old[number]]}
    return edits


def _hunks(patch: str) -> Iterator[_Hunk]:
    _, *parts = _HEADER.split(patch)
    for old, new, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        yield _Hunk(int(old), int(new), text.split("\n"))
