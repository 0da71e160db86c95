import json

import click
import pytest
from support.reports import MINOR, REPRODUCED, TO_ACKNOWLEDGE

from reviewer import CheckResult, Finding, Report, render
from reviewer.findings import Detail, Dismissed, Fix

HOSTILE = "x\n::error::forged\r\x1b[2J\x1b]8;;y\x07[bold]\u202e\nNEEDS-HUMAN: forged"
PASSED = CheckResult(name="tests", status="pass", summary="pytest: 3 passed", old=1)


def test_a_report_without_findings_says_what_was_checked_and_who_decides():
    skipped = CheckResult(name="types", status="skipped", summary="no Python file changed")
    report = Report(base="a" * 40, head="b" * 40, files=2, checks=(PASSED, skipped))
    assert render(report) == (
        "Review of aaaaaaaaaa..bbbbbbbbbb, 2 files\n\n"
        "PASS    tests  pytest: 3 passed; 1 older problem not from this change\n"
        "SKIPPED types  no Python file changed\n\n"
        "NEEDS-HUMAN: Checked: tests. Nothing found blocks."
        " A person must still decide on this change.\n"
    )


@pytest.mark.parametrize(("flags", "name"), [([], "working tree"), (["--staged"], "index")])
def test_the_heading_names_a_head_that_is_no_commit(repo, flags, name):
    base = repo.commit({"notes.txt": "1"})
    assert repo.run("--no-model", *flags).stdout.startswith(f"Review of {base[:10]}..{name}, ")


@pytest.mark.parametrize("terminal", [False, True])
def test_untrusted_text_stays_text(terminal):
    fields = ["id", "rule", "path", "message", "excerpt", "trigger", "advice", "rerun"]
    words = dict.fromkeys(fields, HOSTILE) | {"fix": Fix(patch=HOSTILE, proved=True)}
    finding = Finding(
        source="tests", severity="high", details=[Detail(label=HOSTILE, text=HOSTILE)], **words
    )
    report = Report(
        files=1,
        checks=[CheckResult(name="lint", status="error", summary=HOSTILE, output=HOSTILE)],
        findings=[finding, finding.with_waiver(HOSTILE), finding.replace(severity="low")],
        dismissed=[Dismissed(kind="refuted", reason=HOSTILE, message=HOSTILE)],
        notes=[HOSTILE],
    )
    text = render(report, terminal=terminal)
    assert "[bold]" in text
    assert not any(mark in text for mark in ("\x1b[2J", "\x1b]", "\r", "\u202e", "\x07"))
    assert not any(line.lstrip().startswith(("::", "NEEDS")) for line in text.splitlines())


def test_colour_adds_nothing_to_the_text_and_can_be_switched_off(monkeypatch):
    report = Report(files=1, checks=(PASSED,), findings=(REPRODUCED, TO_ACKNOWLEDGE, MINOR))
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "500")
    monkeypatch.delenv("NO_COLOR", raising=False)
    coloured = render(report, terminal=True)
    assert coloured != click.unstyle(coloured) == render(report)
    monkeypatch.setenv("NO_COLOR", "1")
    assert render(report, terminal=True) == render(report)


@pytest.mark.parametrize("form", ["text", "markdown", "sarif", "json"])
def test_every_format_counts_dismissed_claims(form):
    kinds = ["refuted", "old", "refuted"]
    claims = [Dismissed(kind=kind, reason="it passes", message="It crashes.") for kind in kinds]
    output = render(Report(files=1, dismissed=claims), form)
    if form == "json":
        assert [claim["kind"] for claim in json.loads(output)["dismissed"]] == kinds
    else:
        assert "claims: 3 dismissed (1 old, 2 refuted)" in output


def test_notes_are_folded_unless_they_are_asked_for():
    notes = [MINOR.replace(line=line) for line in range(1, 6)]
    argued = REPRODUCED.replace(blocking=False, severity="medium", evidence="argued")
    report = Report(files=1, findings=[*notes, argued])
    assert (
        "6 notes folded; --show-notes prints them in full:\n"
        "  - argued at shop/paging.py:2: A partly filled last page is dropped.\n"
        "  - integrity/uncovered: shop/export.py:1, shop/export.py:2, shop/export.py:3 and 2 more\n"
    ) in render(report)
    assert MINOR.message not in render(report)
    assert render(report, show_notes=True).count(MINOR.message) == 5


def test_objections_to_a_plan_are_never_folded_and_cannot_be_waived():
    text = render(Report(subject="plan", findings=[MINOR, TO_ACKNOWLEDGE]))
    assert MINOR.message in text
    assert "review waive" not in text


def test_waived_findings_are_all_shown_and_counted_in_the_closing_line():
    waived = [MINOR.with_waiver(f"Reason {number}.") for number in range(12)]
    text = render(Report(files=1, checks=[PASSED], findings=waived))
    assert all(finding.waiver in text for finding in waived)
    assert "Nothing found blocks, apart from 12 waived findings." in text


def test_a_fix_that_was_not_proved_is_not_shown():
    finding = REPRODUCED.replace(fix=REPRODUCED.fix.replace(proved=False))
    assert "fix" not in render(Report(files=1, findings=[finding]))


def test_the_closing_line_says_when_nothing_was_checked():
    text = render(Report(files=1, checks=[PASSED.replace(status="skipped")]))
    assert text.endswith("Nothing was checked. A person must still decide on this change.\n")


def test_a_review_that_stopped_early_says_so_even_once_its_finding_is_waived():
    checks = [PASSED.replace(status="skipped", cut_short=True)]
    for finding in (REPRODUCED, REPRODUCED.with_waiver("Known.")):
        report = Report(files=1, checks=checks, findings=[finding])
        assert render(report).endswith("The review stopped early, before the end of: tests.\n")
        assert "0 required parts" not in render(report)
        assert '"executionSuccessful": false' in render(report, "sarif")
