"""Output for the Actions runner: annotations, the job summary and a step's outputs."""

import os
from collections import Counter
from collections.abc import Iterator

from reviewer.errors import StepError
from reviewer.findings import Report
from reviewer.report import wording
from reviewer.report.markdown import render_markdown
from reviewer.util.text import printable, trim
from reviewer.verdict import gaps

_SUMMARY_BYTES = 1_000_000
"""Past 1 MiB the runner drops the whole summary and says nothing."""
_EACH_LEVEL = 10
"""The runner shows no more for one step."""


def command(level: str, message: str, **properties: object) -> str:
    """One workflow command. It is a single line whatever the text holds."""
    pairs = ",".join(
        f"{name}={_escaped(str(value)).replace(':', '%3A').replace(',', '%2C')}"
        for name, value in properties.items()
        if value
    )
    return f"::{f'{level} {pairs}'.strip()}::{_escaped(trim(message, 4000))}"


def annotations(report: Report) -> Iterator[str]:
    """The verdict, then the findings that fit."""
    level = "notice" if report.verdict == "needs-human" else "error"
    part = f" (only {', '.join(report.only)})" if report.only else ""
    lines = [wording.conclusion(report), wording.tally(report), *gaps(report)]
    yield command(level, "\n".join(lines), title=f"Demur: {report.verdict}{part}")
    used = Counter([level])
    for finding in report.findings:
        level = (
            "error" if finding.blocking else "notice" if finding.severity == "low" else "warning"
        )
        used[level] += 1
        if used[level] <= _EACH_LEVEL:
            title = trim(f"{finding.source}/{finding.rule} ({finding.id})", 200)
            line = finding.line if finding.side == "head" else None
            yield command(level, finding.message, file=finding.path, line=line, title=title)


def run_id() -> int | None:
    run = os.environ.get("GITHUB_RUN_ID", "")
    return int(run) if run.isdecimal() else None


def run_url(site: str) -> str:
    """The page of this run, if there is one. `site` is the repository's page."""
    return f"{site}/actions/runs/{run_id()}" if site and run_id() is not None else ""


def write_job_summary(report: Report) -> None:
    _append("GITHUB_STEP_SUMMARY", render_markdown(report, limit=_SUMMARY_BYTES))


def write_outputs(**outputs: str) -> None:
    """The values must be our own single words."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        try:
            with open(path, "a", encoding="utf-8") as file:
                file.write(text)
        except OSError as error:
            fix = f"point {variable} at a file that can be written, or unset it"
            raise StepError(f"cannot write {path}: {error.strerror}", fix) from None


def _escaped(text: str) -> str:
    return printable(text).replace("%", "%25").replace("\n", "%0A")
