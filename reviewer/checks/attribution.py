"""Telling the problems that a change brought from those that it inherited."""

import re
from bisect import bisect_right
from collections import defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from difflib import get_close_matches
from functools import cache

from reviewer.change import Change, FileChange
from reviewer.findings import Finding, Frozen, Severity, StepResult
from reviewer.util.text import count, squeeze

_SAME_STATEMENT = 0.8


class Diagnostic(Frozen):
    """One problem that a tool reports on one side."""

    path: str | None
    line: int | None
    rule: str
    message: str
    severity: Severity = "medium"
    blocking: bool = True
    advice: str = ""
    rerun: str = ""
    minor: bool = False
    """Not worth a note, unless the policy makes it block."""

    def as_note(self, severity: Severity = "medium") -> "Diagnostic":
        return self.replace(blocking=False, severity=severity)

    def as_minor(self) -> "Diagnostic":
        return self.replace(blocking=False, severity="low", minor=True)


Key = Callable[[Diagnostic], Hashable]
"""What a diagnostic is matched by in one pass. None leaves it out of that pass."""


def new_diagnostics(
    change: Change, head: Sequence[Diagnostic], base: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """The head's diagnostics that none of the base's accounts for. Each accounts for one.

    Three passes match a line that is unchanged, one that was moved, and one that was edited. A
    fourth allows for a message that quotes code which the change edited.
    """
    head_lines, base_lines = cache(change.head.lines), cache(change.base.lines)

    def unchanged_line(item: Diagnostic) -> Hashable:
        if not (file := change.by_old_path.get(item.path or "")):
            return item.path, item.line
        if item.line in file.removed:
            return None
        if not item.line or (index := _last_hunk(file, item.line, "old")) < 0:
            return file.new_path, item.line
        hunk = file.hunks[index]
        return file.new_path, item.line + hunk.new.stop - hunk.old.stop

    def old_hunk(item: Diagnostic) -> Hashable:
        file = change.by_old_path.get(item.path or "")
        if file and item.line in file.removed:
            return file.new_path, _last_hunk(file, item.line, "old")
        return None

    def new_hunk(item: Diagnostic) -> Hashable:
        file = change.by_new_path.get(item.path or "")
        if file and item.line in file.added:
            return file.new_path, _last_hunk(file, item.line, "new")
        return None

    def old_code(item: Diagnostic) -> Hashable:
        return squeeze(_line(base_lines(item.path or ""), item.line)) if old_hunk(item) else None

    def new_code(item: Diagnostic) -> Hashable:
        return squeeze(_line(head_lines(item.path or ""), item.line))

    passes: list[tuple[Key, Key]] = [
        (lambda item: (item.path, item.line), unchanged_line),
        (new_code, old_code),
        (new_hunk, old_hunk),
    ]
    new, unused = list(head), list(base)
    for head_key, base_key in passes:
        new, unused = _unmatched(new, unused, head_key, base_key)
    edited = defaultdict(list)
    for old in filter(old_hunk, unused if new else ()):
        edited[old_hunk(old), _unquoted(old)].append(str(old_code(old))[:300])
    for item in list(new):
        candidates = edited[new_hunk(item), _unquoted(item)]
        if same := get_close_matches(str(new_code(item))[:300], candidates, 1, _SAME_STATEMENT):
            new.remove(item)
            candidates.remove(same[0])
    return new


def _unquoted(item: Diagnostic) -> tuple[str, str]:
    return item.rule, re.sub(r"`[^`]*`", "", _identity(item)[1])


def _last_hunk(file: FileChange, line: int, side: str) -> int:
    """The index of the last hunk that starts at or before a line of one side. -1 if none does."""
    return bisect_right(file.hunks, line, key=lambda hunk: getattr(hunk, side).start) - 1


def _unmatched(
    head: list[Diagnostic], base: list[Diagnostic], head_key: Key, base_key: Key
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    waiting: dict[Hashable, deque[int]] = defaultdict(deque)
    for index, item in enumerate(base if head else ()):
        if (key := base_key(item)) is not None:
            waiting[key, _identity(item)].append(index)
    used, new = set(), []
    for item in head:
        if matches := waiting.get((head_key(item), _identity(item))):
            used.add(matches.popleft())
        else:
            new.append(item)
    return new, [item for index, item in enumerate(base) if index not in used]


def _identity(item: Diagnostic) -> tuple[str, str]:
    # Messages quote line numbers and lengths, and name the module that a class was moved from.
    message = re.sub(r"\b(?:\w+\.)+(?=\w)|\b\d+\b", "", item.message)
    return item.rule, message


def _line(lines: list[str], number: int | None) -> str:
    return lines[number - 1] if number and 0 < number <= len(lines) else ""


def on_added_line(change: Change, item: Diagnostic) -> bool:
    file = change.by_new_path.get(item.path or "")
    return file is not None and item.line in file.added


def findings_of(change: Change, source: str, diagnostics: Iterable[Diagnostic]) -> list[Finding]:
    lines = cache(change.head.lines)
    return [
        Finding(
            source=source,
            excerpt=_line(lines(item.path or ""), item.line)[:400],
            **item.model_dump(exclude={"minor"}),
        )
        for item in diagnostics
    ]


def outcome_of(
    name: str, tool: str, findings: Sequence[Finding], old: int, remarks: Iterable[str] = ()
) -> StepResult:
    """The result of a tool that ran to its end."""
    output = "\n".join(f"{f.place}: {f.rule} {f.message}" for f in findings[:200])
    result = f"{tool}: {count(len(findings), 'new finding') if findings else 'nothing new'}"
    summary = "; ".join([result, *remarks])
    return StepResult.of(
        name, "fail" if findings else "pass", summary, findings, output=output, old=old
    )
