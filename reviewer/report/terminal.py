"""The report as text. Colour only repeats the words."""

import io
import shutil
from collections import Counter
from collections.abc import Iterator
from textwrap import indent

from rich.text import Text

from reviewer.findings import CheckResult, Finding, Report
from reviewer.report import wording
from reviewer.text import squeeze, trim

# Nothing is green: no part of a report should read as a go-ahead.
_STYLES = {
    "pass": "bold",
    "fail": "bold red",
    "error": "bold magenta",
    "skipped": "dim",
    "high": "bold red",
    "medium": "bold yellow",
    "low": "bold cyan",
    "blocked": "bold red",
    "incomplete": "bold magenta",
    "needs-human": "bold yellow",
}
_PER_RULE = 10
_OUTPUT_LINES = 15


def render_text(report: Report, *, terminal: bool) -> str:
    text = Text("\n\n").join(block for block in _blocks(report) if block)
    if not terminal:
        return text.plain + "\n"
    from rich.console import Console

    buffer = io.StringIO()
    width = shutil.get_terminal_size().columns
    Console(file=buffer, force_terminal=True, width=width).print(text, soft_wrap=True)
    return buffer.getvalue()


def _blocks(report: Report) -> Iterator[Text]:
    yield Text(wording.subject(report), "bold")
    width = max((len(check.title) for check in report.checks), default=0)
    yield Text("\n").join(_check(check, width) for check in report.checks)
    shown: Counter[tuple[str, str]] = Counter()
    for finding in report.findings:
        shown[finding.source, finding.rule] += finding.evidence == "fact"
        if shown[finding.source, finding.rule] <= _PER_RULE:
            yield _finding(finding)
    more = [f"{n - _PER_RULE:,} of {'/'.join(rule)}" for rule, n in shown.items() if n > _PER_RULE]
    yield _listing("More findings, which --format json lists", more)
    for section in report.sections:
        yield _listing(section.title, list(section.items))
    dismissed = [
        f"{d.kind}: {trim(squeeze(d.message), 160)} ({d.reason})" for d in report.dismissed
    ]
    yield _listing("Dismissed claims", dismissed)
    yield _listing("Disputes", [wording.dispute_result(dispute) for dispute in report.disputes])
    unread = [f"{', '.join(paths)}: {why}" for why, paths in wording.unread(report).items()]
    yield _listing("Read by no model", unread)
    yield _listing("Notes", list(report.notes))
    about = [report.independence, *map(wording.spending, report.usage)]
    about += [f"Transcript: {report.transcript}"] if report.transcript else []
    yield Text("\n".join(filter(None, about)), "dim")
    yield Text.assemble(
        f"{wording.tally(report)}\n",
        (report.verdict.upper(), _STYLES[report.verdict]),
        f": {wording.conclusion(report)}",
    )


def _quoted(text: str, margin: str) -> str:
    """Behind a margin, so that no line of it can pass for ours or for a workflow command."""
    return indent(text.rstrip(), f"{margin}| ", lambda _: True)


def _field(label: str, text: str) -> str:
    if "\n" in text.strip():
        return f"\n  {squeeze(label)}:\n{_quoted(text, '    ')}"
    return f"\n  {squeeze(label)}: {text.strip()}"


def _check(check: CheckResult, width: int) -> Text:
    line = Text.assemble(
        (f"{check.status.upper():<8}", _STYLES[check.status]),
        f"{squeeze(check.title):<{width}}  {squeeze(wording.check_summary(check))}",
    )
    if check.status == "error" and check.output.strip():
        ending = "\n".join(check.output.strip().splitlines()[-_OUTPUT_LINES:])
        line.append(f"\n{_quoted(trim(ending, 3000), ' ' * 8)}", "dim")
    return line


def _finding(finding: Finding) -> Text:
    first, _, rest = finding.message.strip().partition("\n")
    text = Text.assemble(
        (finding.severity, _STYLES[finding.severity]),
        f"[{squeeze(finding.source)}/{squeeze(finding.rule)}]: ",
        (first, "bold"),
    )
    if rest:
        text.append(f"\n{_quoted(rest, '    ')}")
    if finding.place:
        removed = " (on the base)" if finding.side == "base" else ""
        text.append(f"\n  at {squeeze(finding.place)}{removed}", "cyan")
    for number, line in enumerate(finding.excerpt.splitlines()[:12], finding.line or 1):
        text.append(f"\n{number:>6} | ", "dim").append(line)
    fields = [("trigger", finding.trigger), *((d.label, d.text) for d in finding.details)]
    if proof := finding.proof:
        fields += [("test", proof.test), ("result", wording.proof_result(proof))]
        fields.append(("rerun", proof.rerun))
    text.append("".join(_field(label, value) for label, value in fields if value.strip()))
    facts = [f"id {finding.id}", finding.evidence, wording.standing(finding)]
    if finding.confidence is not None:
        facts.append(f"confidence {finding.confidence:.0%}")
    if finding.found_by:
        facts.append(f"found by {' and '.join(finding.found_by)}")
    return text.append(f"\n  {squeeze(', '.join(facts))}", "dim")


def _listing(title: str, items: list[str]) -> Text:
    if not items:
        return Text()
    return Text.assemble(
        (f"{squeeze(title)}:", "bold"), *(f"\n  - {squeeze(item)}" for item in items)
    )
