"""What the gate needs to know of a review, kept in the summary comment's first line.

Anyone with write access can edit a comment, so a comment alone proves nothing. `status.seal`
stores its digest in a commit status, which nobody can edit.
"""

import re
from base64 import b64decode, b64encode
from textwrap import shorten
from typing import Self

from reviewer.findings import Finding, Frozen, Report, ordered
from reviewer.github.api.objects import Sha
from reviewer.github.gate.signoff import RESERVED, Requirements
from reviewer.util.text import squeeze
from reviewer.verdict import gaps

MOST_ANSWERS = 500
"""More ids than this would crowd the findings out of the comment."""

DRAFT = "it is a draft"
"""The one reason for skipping the model that no sign-off can accept."""

_MARK = re.compile(r"<!-- demur:summary ([A-Za-z0-9+/=]+) -->\n")
_REMEMBERED = 40


class SeenFinding(Frozen):
    """Enough of a finding to say later that it has gone."""

    id: str
    source: str
    path: str = ""
    line: int | None = None
    label: str = ""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        label = squeeze(finding.message).encode()[:80].decode(errors="ignore")
        if label != squeeze(finding.message):
            label += "..."
        path = finding.path if finding.path and len(finding.path.encode()) <= 200 else ""
        source = finding.source[:40]
        return cls(id=finding.id, source=source, path=path, line=finding.line, label=label)

    @property
    def reminder(self) -> str:
        """A few words that tell a person which finding an id means."""
        place = f"{self.path.rpartition('/')[2]} line {self.line}" if self.line else self.path
        return shorten(", ".join(filter(None, [place, self.label])), 64, placeholder=" ...")

    @property
    def by_model(self) -> bool:
        """A model can miss what it found before, so an absent finding may not be fixed."""
        return self.source in ("reviewer", "claims", "plan")

    def is_gone_from(self, report: Report) -> bool:
        """Whether the check that found it ran to the end and did not find it again."""
        statuses = {check.status for check in report.checks if check.name == self.source}
        unread = self.source == "reviewer" and self.path in {u.path for u in report.unreviewed}
        ran = bool(statuses & {"pass", "fail"}) and "error" not in statuses and not unread
        return ran and self.id not in {finding.id for finding in report.findings}


class SummaryData(Frozen):
    version: int = 1
    head: Sha
    base: Sha | None
    """The merge base. None if the review stopped before it found one."""
    waive: tuple[str, ...]
    acknowledge: tuple[str, ...]
    incomplete: bool
    too_many: bool
    seen: tuple[SeenFinding, ...]
    """Findings of this review and of earlier ones."""
    proved: tuple[Finding, ...] = ()
    """Findings that a test reproduced. The next review runs their tests again."""
    not_rerun: tuple[str, ...] = ()
    """Ids of those that were proved on an earlier head, and whose tests did not run on this."""
    skipped: str = ""
    """Why no model read the change, if that was left out to save cost."""
    passing: tuple[str, ...] = ()
    """Ids of findings that were proved once, and whose tests have passed since."""
    run: int | None = None
    """The workflow run that holds the model's cache."""

    @classmethod
    def of(cls, report: Report, earlier: "SummaryData | None") -> Self:
        asked = [finding for finding in report.findings if finding.needs_answer]
        too_many = sum(len(finding.id) for finding in asked) > 8 * MOST_ANSWERS
        asked = [] if too_many else asked
        seen = {finding.id: SeenFinding.of(finding) for finding in report.findings[:_REMEMBERED]}
        for trace in earlier.seen if earlier else ():
            seen.setdefault(trace.id, trace)
        return cls.model_validate(
            {
                "version": 2,
                "head": report.head,
                "base": report.base,
                "waive": [finding.id for finding in asked if finding.blocking],
                "acknowledge": [finding.id for finding in asked if not finding.blocking],
                "incomplete": bool(gaps(report)) or any(c.cut_short for c in report.checks),
                "too_many": too_many,
                "seen": list(seen.values())[:_REMEMBERED],
            }
        )

    @classmethod
    def read(cls, body: str) -> Self | None:
        match = _MARK.match(body)
        try:
            return cls.model_validate_json(b64decode(match[1])) if match else None
        except ValueError:
            return None

    @property
    def mark(self) -> str:
        text = self.model_dump_json(exclude_defaults=True)
        return f"<!-- demur:summary {b64encode(text.encode()).decode()} -->"

    def requirements(self, guarded: list[str]) -> Requirements:
        accept = ["incomplete"] if self.incomplete else []
        accept += ["skipped"] if self.skipped else []
        labels = {seen.id: seen.reminder for seen in self.seen} | {"skipped": "no model read this"}
        return Requirements(
            self.head, self.waive, (*self.acknowledge, *guarded), tuple(accept), labels
        )


def is_summary(body: str) -> bool:
    return body.startswith("<!-- demur:summary")


def with_plain_ids(report: Report) -> Report:
    """Saved facts can hold any id. A person must be able to name each finding, and only it."""

    def plain(name: str) -> bool:
        shaped = re.fullmatch(r"[a-z0-9]([a-z0-9_.-]{0,62}[a-z0-9])?", name, re.IGNORECASE)
        return bool(shaped) and name.lower() not in RESERVED

    return report.replace(
        findings=ordered(f if plain(f.id) else f.replace(id="") for f in report.findings)
    )
