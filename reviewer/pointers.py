"""What a person should check, in reading order: a pure function of the report's facts."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from reviewer.util.text import count, some

if TYPE_CHECKING:
    from reviewer.findings import Finding, Report

Topic = Literal[
    "behaviour", "answer", "dependencies", "migrations", "settings", "unrun", "new-tests"
]

_TOPICS: dict[str, Topic] = {
    "integrity/expectation-changed": "behaviour",
    "integrity/feature-removed": "behaviour",
    "integrity/option-removed": "behaviour",
    "dependencies/changed": "dependencies",
    "migrations/alters-data": "migrations",
    "integrity/policy-edited": "settings",
    "integrity/ci-edited": "settings",
    "integrity/settings-edited": "settings",
    "integrity/uncovered-lines": "unrun",
}
_ORDER = ("behaviour", "answer", "dependencies", "migrations", "settings", "unrun")


@dataclass(frozen=True)
class Pointer:
    topic: Topic
    text: str
    place: str = ""
    lines: str = ""
    """A few lines of diff, or a list."""
    finding: str = ""
    """The id of the finding that says more."""
    needs_answer: bool = False


def what_to_check(report: Report) -> tuple[Pointer, ...]:
    """Without what blocks or was waived, which every format shows apart."""
    if report.subject == "plan":
        return ()
    found = (_pointer(f) for f in report.findings if not (f.blocking or f.waiver))
    pointers = sorted(filter(None, found), key=lambda pointer: _ORDER.index(pointer.topic))
    if tests := list(dict.fromkeys(t for check in report.checks for t in check.failing_on_base)):
        verb = "fail" if tests[1:] else "fails"
        text = f"{count(len(tests), 'new test')} {verb} without the change"
        pointers.append(Pointer("new-tests", text, lines=some(tests, 5, "\n")))
    return tuple(pointers)


def _pointer(finding: Finding) -> Pointer | None:
    topic = _TOPICS.get(f"{finding.source}/{finding.rule}", "answer")
    if topic == "answer" and not finding.needs_answer:
        return None
    is_labelled = len(finding.details) > 1 or topic == "dependencies"
    lines = "\n".join(f"{d.label}: {d.text}" if is_labelled else d.text for d in finding.details)
    return Pointer(topic, finding.message, finding.place, lines, finding.id, finding.needs_answer)
