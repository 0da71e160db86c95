"""Marking reviews against their labels. Code does the matching, by place; no model judges."""

from collections.abc import Callable, Sequence
from itertools import groupby

from reviewer.change import Change
from reviewer.evaluate.cases import Place
from reviewer.evaluate.intervals import mean
from reviewer.evaluate.results import Column, Figure, Marked, Measurement
from reviewer.findings import Finding

_SLACK = 2  # lines


def is_objection(finding: Finding) -> bool:
    """A note that a line is untested may lie on the fault, but it has not found it."""
    return finding.source == "reviewer" or finding.needs_answer


def is_at(finding: Finding, places: Sequence[Place], change: Change) -> bool:
    if finding.path is None or finding.line is None:
        return False
    path: str | None = finding.path
    first, last = finding.line, finding.line + finding.excerpt.rstrip("\n").count("\n")
    if finding.side == "base" and (file := change.by_old_path.get(finding.path)):
        path, start, end = file.new_path, file.follow(first), file.follow(last)
        first, last = start.start, max(end.start, end.stop - 1)
    return any(
        place.path == path and first <= place.end + _SLACK and last >= place.start - _SLACK
        for place in places
    )


def _blocks(findings: Sequence[Finding]) -> bool:
    return any(finding.blocking for finding in findings)


_METRICS: dict[str, tuple[str, Callable[[Marked], list[bool]]]] = {
    "recall": ("recall", lambda m: [bool(m.at_fault)] if m.defective else []),
    "faults_blocked": ("faults that block", lambda m: [_blocks(m.at_fault)] if m.defective else []),
    "precision": ("precision", lambda m: [True] * len(m.at_fault) + [False] * len(m.elsewhere)),
    "false_alarms": ("false alarms", lambda m: [] if m.defective else [bool(m.elsewhere)]),
    "false_blocks": ("false blocks", lambda m: [] if m.defective else [_blocks(m.elsewhere)]),
    "reproduced": (
        "model's findings reproduced",
        lambda m: [
            finding.evidence == "reproduced"
            for finding in (*m.at_fault, *m.elsewhere)
            if finding.source == "reviewer"
        ],
    ),
}


def summarise(marked: Sequence[Marked], models: Sequence[str], sample: str) -> Measurement:
    whole = [case for case in marked if not case.failure]
    groups = [list(cases) for _, cases in groupby(whole, key=lambda case: case.group)]
    figures = {
        key: Figure(
            label=label,
            estimate=mean([seen for case in group for seen in observe(case)] for group in groups),
        )
        for key, (label, observe) in _METRICS.items()
    }
    notes = sorted({note for case in marked for note in case.notes})
    if any(usage.cached_calls for case in marked for usage in case.usage):
        notes.append("Some replies came from the cache. For true cost and time, use --no-cache.")
    return Measurement(
        command="eval",
        sample=sample,
        columns=(Column(model=" and ".join(models) or "no model", figures=figures),),
        notes=tuple(notes),
        records=tuple(marked),
    )
