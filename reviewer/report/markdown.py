"""The report as GitHub's Markdown. Lists are used, since text can break out of a table's cell."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeVar
from urllib.parse import quote

from reviewer.findings import CheckResult, Dismissed, Finding, Proof, Report
from reviewer.report import wording
from reviewer.report.escape import block, code, folded, inline
from reviewer.text import count, trim
from reviewer.verdict import gaps

T = TypeVar("T")

_UNFOLDED = 10
"""The entries of a list that are shown without a click."""


@dataclass(frozen=True)
class Room:
    """How much is shown: characters of a block and of a line, and entries of a list."""

    block: int
    line: int
    entries: int | None
    minor: int | None = None
    """Findings that nobody has to answer. They give way before the evidence of the others."""


# Tried in turn until the text fits. Cutting the finished text could leave a fence open.
_ROOMS = (
    Room(20_000, 4000, None),
    Room(4000, 2000, 500, 500),
    Room(4000, 2000, 500, 20),
    Room(1000, 600, 100, 5),
    Room(0, 300, 100, 20),
    Room(0, 200, 25, 5),
    Room(0, 100, 5, 5),
    Room(0, 100, 0, 0),
)


def render_markdown(report: Report, *, limit: int | None = None, blobs: str = "") -> str:
    """The report, in at most `limit` bytes. The verdict and the counts are never cut.

    `blobs` is the address under which `COMMIT/PATH` shows a file; with it, places are links.
    """
    return _fit(lambda room: _Writer(room, blobs).report(report), limit)


def render_finding(finding: Finding, *, limit: int | None = None) -> str:
    """One finding, for a comment that sits on its line."""
    return _fit(lambda room: _Writer(room).finding(finding), limit)


def _fit(parts: Callable[[Room], Iterator[str]], limit: int | None) -> str:
    for room in _ROOMS:
        kept, size = [], 0
        for part in filter(None, parts(room)):
            kept.append(part)
            size += len(part.encode()) + 2
            if limit is not None and size > limit and room is not _ROOMS[-1]:
                break
        else:
            break
    return "\n\n".join(kept) + "\n"


@dataclass(frozen=True)
class _Writer:
    room: Room
    blobs: str = ""

    def report(self, report: Report) -> Iterator[str]:
        yield f"## Demur: {report.verdict}"
        yield f"**{self.line(wording.conclusion(report))}**"
        if report.only:
            yield f"This is one part of a review: only {self.line(', '.join(report.only))} ran."
        yield f"{self.line(wording.subject(report))}. {wording.tally(report)}."
        if self.room is not _ROOMS[0]:
            yield "Shortened to fit. The JSON report has everything."
        yield self.titled("Did not finish", self.bullets(_unfinished(report), self.line))
        if report.findings:
            yield from self.findings(report)
        for section in report.sections[: self.room.entries]:
            yield self.titled(self.line(section.title), self.bullets(section.items, self.line))
        disputes = [wording.dispute_result(dispute) for dispute in report.disputes]
        yield self.titled("Disputes", self.bullets(disputes, self.line))
        yield self.titled("Checks", self.bullets(report.checks, self.check))
        yield from self.outputs(report.checks)
        unread = list(wording.unread(report).items())
        listing = self.bullets(unread, self.unread)
        if len(report.unreviewed) > _UNFOLDED:
            listing = folded(count(len(report.unreviewed), "file"), listing)
        yield self.titled("Not read by a model", listing)
        yield self.titled("Notes", self.bullets(report.notes, self.line))
        if report.dismissed:
            title = count(len(report.dismissed), "dismissed claim")
            yield folded(title, self.bullets(report.dismissed, self.dismissed))
        yield self.titled("This run", self.bullets(_about(report), self.line))

    def findings(self, report: Report) -> Iterator[str]:
        yield "### Findings"
        minor = [at for at, finding in enumerate(report.findings) if not finding.needs_answer]
        major = [at for at, finding in enumerate(report.findings) if finding.needs_answer]
        kept = [*major, *minor[: self.room.minor]][: self.room.entries]
        shown = [report.findings[at] for at in sorted(kept)]
        # An objection to a plan says little without its scenario.
        fold = report.subject != "plan"
        parts = (
            "\n\n".join(self.finding(finding, self.place(finding, report), fold=fold))
            for finding in shown
        )
        yield from islice(parts, _UNFOLDED)
        if rest := shown[_UNFOLDED:]:
            title = count(len(rest), "more finding")
            asked = sum(finding.needs_answer for finding in rest)
            yield folded(title + f", {asked:,} to be answered" * bool(asked), *parts)
        if hidden := len(report.findings) - len(shown):
            yield f"Not shown: {count(hidden, 'finding')}."

    def finding(self, finding: Finding, place: str = "", *, fold: bool = True) -> Iterator[str]:
        heading = f"{finding.severity}, {wording.standing(finding)}"
        labels = [place, self.code(f"{finding.source}/{finding.rule}"), finding.evidence]
        if finding.id:
            labels.append(f"id {self.code(finding.id)}")
        yield f"**{heading}:** {self.line(finding.message)}<br>{' · '.join(filter(None, labels))}"
        if not self.room.block:
            return
        if place and finding.excerpt:
            yield self.block(finding.excerpt, _language(finding.path))
        if not fold:
            yield from self.evidence(finding)
        elif evidence := list(self.evidence(finding)):
            yield folded("Evidence and proof test" if finding.proof else "Evidence", *evidence)

    def evidence(self, finding: Finding) -> Iterator[str]:
        if finding.trigger:
            yield f"**Trigger:** {self.line(finding.trigger)}"
        for detail in finding.details[: self.room.entries]:
            label = f"**{self.line(detail.label) or 'Detail'}:**"
            if "\n" in detail.text.strip():
                yield f"{label}\n\n{self.block(detail.text)}"
            else:
                yield f"{label} {self.line(detail.text)}"
        if finding.proof:
            yield from self.proof(finding.proof)
        if finding.found_by:
            yield f"**Found by:** {self.line(', '.join(finding.found_by))}"
        if finding.confidence is not None:
            yield f"**The model's own confidence:** {finding.confidence:.0%}"

    def proof(self, proof: Proof) -> Iterator[str]:
        yield f"**Proof test:** {self.line(wording.proof_result(proof))}"
        yield self.block(proof.test, "python")
        for side, output in (("head", proof.head_output), ("base", proof.base_output)):
            if output.strip():
                yield f"On the {side}:\n\n{self.block(output)}"
        if proof.rerun:
            yield f"Run it again: {self.code(proof.rerun)}"

    def place(self, finding: Finding, report: Report) -> str:
        if not finding.path:
            return ""
        removed = finding.side == "base"
        text = self.code(finding.place)
        if self.blobs and (commit := report.base if removed else report.head):
            line = f"#L{finding.line}" if finding.line else ""
            if ".." not in finding.path.split("/"):
                text = f"[{text}]({self.blobs}/{quote(f'{commit}/{finding.path}')}{line})"
        return f"{text} (removed code)" if removed else text

    def check(self, check: CheckResult) -> str:
        status = f"**{check.status}**" if check.status in ("fail", "error") else check.status
        summary = self.line(wording.check_summary(check))
        return f"{self.code(check.title)} {status}" + (f": {summary}" if summary else "")

    def outputs(self, checks: Sequence[CheckResult]) -> Iterator[str]:
        troubled = [c for c in checks if c.status in ("fail", "error") and c.output.strip()]
        if troubled and self.room.block:
            shown = troubled[: self.room.entries]
            parts = (f"{self.code(check.title)}\n\n{self.block(check.output)}" for check in shown)
            yield folded("Output of the checks that failed or did not finish", *parts)

    def unread(self, entry: tuple[str, list[str]]) -> str:
        reason, paths = entry
        shown = [self.code(path) for path in paths[: self.room.entries]]
        more = f" and {len(paths) - len(shown):,} more" if len(shown) < len(paths) else ""
        return f"{self.line(reason)}: {', '.join(shown)}{more}"

    def dismissed(self, claim: Dismissed) -> str:
        place = ":".join(str(part) for part in (claim.path, claim.line) if part)
        where = f" {self.code(place)}" if place else ""
        return f"**{claim.kind}**{where}: {self.line(claim.message)} ({self.line(claim.reason)})"

    def bullets(self, entries: Sequence[T], write: Callable[[T], str]) -> str:
        lines = [write(entry) for entry in entries[: self.room.entries]]
        if hidden := len(entries) - len(lines):
            lines.append(f"{hidden:,} not shown")
        return "\n".join(f"- {line}" for line in lines)

    def titled(self, title: str, body: str) -> str:
        return f"### {title}\n\n{body}" if body else ""

    def line(self, text: str) -> str:
        return inline(trim(text, self.room.line))

    def code(self, text: str) -> str:
        return code(trim(text, self.room.line))

    def block(self, text: str, language: str = "text") -> str:
        return block(trim(text, self.room.block), language)


def _unfinished(report: Report) -> list[str]:
    """The verdict's gaps. Many unread files are counted here, and listed further down."""
    unread = [file for file in report.unreviewed if file.required]
    if len(unread) <= _UNFOLDED:
        return gaps(report)
    reasons = Counter(file.reason for file in unread)
    counted = [f"{count(number, 'file')}: {reason}" for reason, number in reasons.items()]
    return gaps(report.model_copy(update={"unreviewed": ()})) + counted


def _about(report: Report) -> list[str]:
    lines = [
        report.policy and f"Policy: {report.policy}",
        report.independence,
        *(wording.spending(usage) for usage in report.usage),
        report.transcript and f"Transcript: {report.transcript}",
    ]
    return [line for line in lines if line]


def _language(path: str | None) -> str:
    return "python" if path and path.endswith((".py", ".pyi")) else "text"
