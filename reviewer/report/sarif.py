"""The report as SARIF 2.1.0, for code scanning."""

import json
import re
from importlib.metadata import version
from typing import Any
from urllib.parse import quote

from reviewer.findings import Finding, Report
from reviewer.report import wording
from reviewer.report.markdown import render_finding
from reviewer.text import count, trim
from reviewer.verdict import gaps

Json = dict[str, Any]

MOST_RESULTS = 25_000
"""GitHub refuses a run that has more."""


def render_sarif(report: Report) -> str:
    findings = report.findings[:MOST_RESULTS]
    rules = list(dict.fromkeys(_rule(finding) for finding in findings))
    driver = {
        "name": "Demur",
        "version": version("demur"),
        "rules": [{"id": rule, "shortDescription": {"text": rule}} for rule in rules],
    }
    invocation = {
        "executionSuccessful": not gaps(report),
        "exitCode": report.exit_code,
        "toolExecutionNotifications": _notifications(report),
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "results": [_result(finding) for finding in findings],
        "properties": {
            "conclusion": wording.conclusion(report),
            "tally": wording.tally(report),
            **report.model_dump(mode="json", exclude={"findings"}),
        },
    }
    log = {
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [run],
    }
    return json.dumps(log, indent=2) + "\n"


def _rule(finding: Finding) -> str:
    return f"{finding.source}/{finding.rule}"


def _result(finding: Finding) -> Json:
    level = "warning" if finding.severity != "low" else "note"
    removed = finding.side == "base" and finding.path
    text = finding.message + (f" (removed code, at {finding.place} on the base)" if removed else "")
    # Code scanning drops a result with no location, and its lines are the head's.
    line = finding.line if finding.line and finding.line > 0 and not removed else 1
    location = {
        "artifactLocation": {"uri": quote(finding.path or "."), "uriBaseId": "%SRCROOT%"},
        "region": {"startLine": line},
    }
    return {
        "ruleId": _rule(finding),
        "level": "error" if finding.blocking else level,
        "message": {**_message(text), "markdown": render_finding(finding, limit=20_000)},
        "locations": [{"physicalLocation": location}],
        "partialFingerprints": {"demur/v1": finding.id},
        "properties": finding.model_dump(mode="json", exclude={"message"}),
    }


def _notifications(report: Report) -> list[Json]:
    errors = gaps(report)
    if (extra := len(report.findings) - MOST_RESULTS) > 0:
        errors.append(f"{count(extra, 'finding')} did not fit in SARIF; see the JSON report")
    notes = [
        *([f"one part of a review: only {', '.join(report.only)} ran"] if report.only else []),
        *(f"{c.title} skipped: {c.summary}" for c in report.checks if c.status == "skipped"),
        *(f"{u.path} not read: {u.reason}" for u in report.unreviewed if not u.required),
        *report.notes,
    ]
    return [
        {"level": level, "message": _message(text)}
        for level, texts in (("error", errors), ("note", notes))
        for text in texts
    ]


def _message(text: str) -> Json:
    # In SARIF's plain text, [words](target) is a link.
    return {"text": re.sub(r"\[([^\[\]]*)\](?=\()", r"\\[\1\\]", trim(text, 4000))}
