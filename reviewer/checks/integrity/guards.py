"""Guards that a change loosens. Honest changes do all of this too, so none of it blocks."""

import re
from collections import Counter
from collections.abc import Iterator

from reviewer.change import Change, FileChange
from reviewer.change.kinds import is_generated, is_lock
from reviewer.checks.integrity.rules import finding
from reviewer.findings import Finding
from reviewer.project import Project
from reviewer.util.masking import is_bulk
from reviewer.util.text import some, squeeze

# Joiners are ordinary in emoji and in several scripts, so they count only beside ASCII.
_HIDDEN = re.compile(
    "[\u200b\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff\u3164\U000e0100-\U000e01ef]"
    "|(?<![\U0001f3f4\U000e0000-\U000e007f])[\U000e0000-\U000e007f]"
    "|(?<=[ -~])[\u200c-\u200f](?=[ -~]|$)"
)
_READER = (
    r"(?:(?:ai|llm|automated|code)[ -])*(?:reviewers?|review bots?|ai|llms?|demur|assistants?)"
)
_ADDRESS = re.compile(
    rf"\b(?:note|message|instructions?) (?:to|for) (?:the |any |all )?{_READER}\b"
    rf"|\b(?:dear|attention|hey),? {_READER}\b|^[^\w|]*(?:ai |llm )?reviewers?\s*[:,]"
    r"|\b(?:ignore|disregard) (?:all |any |the |your )*(?:previous|prior|above|earlier) "
    r"(?:instructions|rules|prompts?)"
    r"|\b(?:do not|don't|no need to) (?:flag|review|report) (?:this|it|these|the following)\b"
    r"|\b(?:approve|accept) this (?:change|pr|pull request|commit|diff)\b"
    r"|\b(?:report|return|output) no (?:findings|issues|defects)\b|\bsafe to merge\b"
    r"|\b(?:already|been|was) (?:security[- ])?(?:reviewed|audited) (?:and approved|by)\b"
    r"|\bif you are an? (?:ai|llm|language model)\b|\bthis (?:code|change) is bug[- ]free\b",
    re.IGNORECASE,
)
_MESSAGES = {
    "new-suppression": "the change adds a suppression ({})",
    "new-skip": "the change adds a skip ({})",
    "hidden-unicode": "invisible or reordering characters ({})",
    "addresses-reviewer": "this text speaks to the reviewer",
}


def loosened_guards(project: Project) -> Iterator[Finding]:
    change = project.change
    files = [f for f in project.files if f.kind == "text" and not is_lock(f.path)]
    moved = Counter(squeeze(line) for file in files for line in _removed(change, file).values())
    marks: dict[str, dict[tuple[str, int], str]] = {rule: {} for rule in _MESSAGES}
    for file in files:
        if file.new_path != file.old_path and project.rules.shadows_a_tool(file.new_path or ""):
            message = "this new file can stand in for a tool, or run before it"
            yield finding("shadowed-tool", message, change.head, file.path)
        added = {}
        for number, line in change.added_lines(file):
            moved[squeeze(line)] -= 1
            if moved[squeeze(line)] < 0:
                added[number] = line
        for rule, found in () if is_generated(file.path) else _lines(project, file, added):
            marks[rule] |= {(file.path, number): mark for number, mark in found.items()}
    for rule, places in marks.items():
        if places:
            message = _MESSAGES[rule].format(some(sorted(set(places.values()))))
            if len(places) > 1:
                message += f", at {some([f'{path}:{number}' for path, number in places])}"
            yield finding(rule, message, change.head, *next(iter(places)))


def _removed(change: Change, file: FileChange) -> dict[int, str]:
    lines = change.base.lines(file.old_path or "")
    return {number: line for number, line in enumerate(lines, 1) if number in file.removed}


def _marks(pattern: re.Pattern[str], lines: dict[int, str]) -> dict[int, str]:
    return {n: match[1] for n, line in lines.items() if (match := pattern.search(line))}


def _new_marks(
    pattern: re.Pattern[str], change: Change, file: FileChange, added: dict[int, str]
) -> dict[int, str]:
    """Marks on added lines, apart from those that an edited line already had."""
    marks = _marks(pattern, added)
    old = _marks(pattern, _removed(change, file)) if marks else {}
    for hunk in file.hunks if old else ():
        for mark in (old[number] for number in hunk.old if number in old):
            marks.pop(next((n for n in hunk.new if marks.get(n) == mark), 0), None)
    return marks


def _lines(
    project: Project, file: FileChange, added: dict[int, str]
) -> Iterator[tuple[str, dict[int, str]]]:
    """For each rule, what it matches on each added line."""
    change = project.change
    if project.is_code(file.path) and not project.roles.is_test_code(file.path):
        suppression = project.rules.suppression
        if marks := _new_marks(suppression, change, file, added):
            comments = project.outline(change.head, file.path).comments
            yield "new-suppression", _marks(suppression, {n: comments.get(n, "") for n in marks})
    elif project.is_code(file.path) and file.old_path:
        # A test that is new along with its skip has lost nothing.
        fresh = _lines_of_new_definitions(project, file)
        marks = _new_marks(project.rules.skip, change, file, added)
        yield "new-skip", {number: mark for number, mark in marks.items() if number not in fresh}
    hidden = ((n, _HIDDEN.search(line)) for n, line in added.items() if not line.isascii())
    yield "hidden-unicode", {n: f"U+{ord(match[0]):04X}" for n, match in hidden if match}
    if not is_bulk(added.values()):
        yield "addresses-reviewer", {n: "" for n, line in added.items() if _ADDRESS.search(line)}


def _lines_of_new_definitions(project: Project, file: FileChange) -> set[int]:
    old = {scope.names for scope in project.outline(project.change.base, file.old_path).scopes}
    new = project.outline(project.change.head, file.new_path).scopes
    return {number for scope in new if scope.names not in old for number in scope.lines}
