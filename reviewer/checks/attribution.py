"""Telling the problems that a change brought from those that it inherited."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache

from reviewer.change import Change
from reviewer.findings import Finding, Frozen, Outcome, Severity
from reviewer.text import count, squeeze


class Diagnostic(Frozen):
    """One complaint of a tool about one side."""

    path: str | None
    line: int | None
    rule: str
    message: str
    severity: Severity = "medium"
    blocking: bool = True


Keys = Callable[[Diagnostic], Iterable[Hashable]]


def brought(
    change: Change, head: Sequence[Diagnostic], base: Sequence[Diagnostic]
) -> list[Diagnostic]:
    """The head's diagnostics that none of the base's accounts for. Each accounts for one."""
    head_lines, base_lines = cache(change.head.lines), cache(change.base.lines)

    def code(lines: Callable[[str], list[str]], item: Diagnostic) -> str:
        return squeeze(_line(lines(item.path), item.line)) if item.path else ""

    def went_to(item: Diagnostic) -> list[tuple[str | None, int | None]]:
        if not (file := change.by_old_path.get(item.path or "")):
            return [(item.path, item.line)]
        lines = file.follow(item.line) if item.line else [None]
        return [(file.new_path, line) for line in lines]

    def is_rewritten(item: Diagnostic) -> bool:
        file = change.by_old_path.get(item.path or "")
        return file is not None and item.line in file.removed

    def in_place(item: Diagnostic) -> list[Hashable]:
        return [] if is_rewritten(item) else [(*at, _gist(item)) for at in went_to(item)]

    def moved(item: Diagnostic) -> list[Hashable]:
        return [(code(base_lines, item), _gist(item))] if is_rewritten(item) else []

    def edited(item: Diagnostic) -> list[Hashable]:
        return [(*at, _gist(item)) for at in went_to(item)] if is_rewritten(item) else []

    def here(item: Diagnostic) -> list[Hashable]:
        return [(item.path, item.line, _gist(item))]

    passes: list[tuple[Keys, Keys]] = [
        (here, in_place),
        (lambda item: [(code(head_lines, item), _gist(item))], moved),
        (here, edited),
    ]
    new, spare = list(head), list(base)
    for head_keys, base_keys in passes:
        new, spare = _unmatched(new, spare, head_keys, base_keys)
    return new


def _unmatched(
    head: list[Diagnostic], base: list[Diagnostic], head_keys: Keys, base_keys: Keys
) -> tuple[list[Diagnostic], list[Diagnostic]]:
    wanted = {key for item in head for key in head_keys(item)}
    waiting: dict[Hashable, list[int]] = defaultdict(list)
    for index, item in enumerate(base if head else ()):
        for key in wanted.intersection(base_keys(item)):
            waiting[key].append(index)
    used: set[int] = set()
    new = []
    for item in head:
        matches = (i for key in head_keys(item) for i in waiting[key] if i not in used)
        if (match := next(matches, None)) is None:
            new.append(item)
        else:
            used.add(match)
    return new, [item for index, item in enumerate(base) if index not in used]


def _gist(item: Diagnostic) -> tuple[str, str]:
    # Messages quote line numbers and lengths, and name the module that a class was moved from.
    message = re.sub(r"\b(?:\w+\.)+(?=\w)|\b\d+\b", "", item.message)
    return item.rule, message


def _line(lines: list[str], number: int | None) -> str:
    return lines[number - 1] if number and 0 < number <= len(lines) else ""


def findings_of(change: Change, source: str, diagnostics: Iterable[Diagnostic]) -> list[Finding]:
    lines = cache(change.head.lines)
    return [
        Finding(source=source, excerpt=_line(lines(d.path or ""), d.line)[:400], **dict(d))
        for d in diagnostics
    ]


def outcome_of(name: str, tool: str, findings: Sequence[Finding], old: int) -> Outcome:
    """The result of a tool that ran to its end."""
    output = "\n".join(f"{f.place}: {f.rule} {f.message}" for f in findings[:200])
    summary = f"{tool}: {count(len(findings), 'new finding') if findings else 'nothing new'}"
    return Outcome.of(
        name, "fail" if findings else "pass", summary, findings, output=output, old=old
    )
