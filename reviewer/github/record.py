"""What the gate needs to know of a review, kept in the summary comment's first line.

Anyone with write access can edit a comment, so a comment alone proves nothing. `status.seal`
stores its digest in a commit status, which nobody can edit.
"""

import re
from base64 import b64decode, b64encode
from typing import Self

from reviewer.findings import Finding, Frozen, Report, ordered
from reviewer.github.objects import Sha
from reviewer.github.signoff import RESERVED, Demands
from reviewer.text import squeeze
from reviewer.verdict import gaps

MOST_ANSWERS = 500
"""More ids than this would crowd the findings out of the comment."""

_MARK = re.compile(r"<!-- demur:summary ([A-Za-z0-9+/=]+) -->\n")
_REMEMBERED = 30


class Trace(Frozen):
    """Enough of a finding to say later that it has gone."""

    id: str
    source: str
    path: str = ""
    label: str = ""

    @classmethod
    def of(cls, finding: Finding) -> Self:
        label = squeeze(finding.message).encode()[:80].decode(errors="ignore")
        label += "..." * (label != squeeze(finding.message))
        path = finding.path if finding.path and len(finding.path.encode()) <= 200 else ""
        return cls(id=finding.id, source=finding.source[:40], path=path, label=label)

    @property
    def by_model(self) -> bool:
        """A model can miss what it found before, so its silence alone is not called a fix."""
        return self.source in ("reviewer", "claims", "plan")

    def is_gone_from(self, report: Report) -> bool:
        """Absent, although whatever found it has run again. A crash fixes nothing."""
        statuses = {check.status for check in report.checks if check.name == self.source}
        unread = self.source == "reviewer" and self.path in {u.path for u in report.unreviewed}
        ran = bool(statuses & {"pass", "fail"}) and "error" not in statuses and not unread
        return ran and self.id not in {finding.id for finding in report.findings}


class Record(Frozen):
    head: Sha
    base: Sha | None
    """The merge base. None if the review stopped before it found one."""
    waive: tuple[str, ...]
    acknowledge: tuple[str, ...]
    incomplete: bool
    too_many: bool
    seen: tuple[Trace, ...]
    """Findings of this review and of earlier ones."""

    @classmethod
    def of(cls, report: Report, earlier: "Record | None") -> Self:
        asked = [finding for finding in report.findings if finding.needs_answer]
        too_many = sum(len(finding.id) for finding in asked) > 8 * MOST_ANSWERS
        asked = [] if too_many else asked
        seen = {finding.id: Trace.of(finding) for finding in report.findings[:_REMEMBERED]}
        for trace in earlier.seen if earlier else ():
            seen.setdefault(trace.id, trace)
        return cls.model_validate(
            {
                "head": report.head,
                "base": report.base,
                "waive": [finding.id for finding in asked if finding.blocking],
                "acknowledge": [finding.id for finding in asked if not finding.blocking],
                "incomplete": bool(gaps(report)),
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
        return f"<!-- demur:summary {b64encode(self.model_dump_json().encode()).decode()} -->"

    def demands(self, guarded: list[str]) -> Demands:
        return Demands(self.head, self.waive, (*self.acknowledge, *guarded), self.incomplete)


def is_summary(body: str) -> bool:
    return body.startswith("<!-- demur:summary")


def with_plain_ids(report: Report) -> Report:
    """Saved facts can hold any id. A person must be able to name each finding, and only it."""

    def plain(name: str) -> bool:
        shaped = re.fullmatch(r"[a-z0-9]([a-z0-9_.-]{0,62}[a-z0-9])?", name, re.IGNORECASE)
        return bool(shaped) and name.lower() not in RESERVED

    return report.but(findings=ordered(f if plain(f.id) else f.but(id="") for f in report.findings))
