import pytest

from reviewer import CheckResult, Finding, Report, render
from reviewer.findings import Detail, Dismissed

HOSTILE = "x\n::error::forged\r\x1b[2J\x1b]8;;y\x07[bold]\u202e\nNEEDS-HUMAN: forged"
PASSED = CheckResult(name="tests", status="pass", summary="pytest: 3 passed", old=1)


def test_a_report_without_findings_says_what_was_checked_and_who_decides():
    skipped = CheckResult(name="types", status="skipped", summary="no Python file changed")
    report = Report(base="a" * 40, head="b" * 40, files=2, checks=(PASSED, skipped))
    assert render(report) == (
        "Review of aaaaaaaaaa..bbbbbbbbbb, 2 files\n\n"
        "PASS    tests  pytest: 3 passed; 1 older problem not from this change\n"
        "SKIPPED types  no Python file changed\n\n"
        "0 facts, 0 reproduced, 0 argued, 0 dismissed\n"
        "NEEDS-HUMAN: Checked: tests. Nothing found blocks."
        " A person must still decide on this change.\n"
    )


@pytest.mark.parametrize(("flags", "name"), [([], "working tree"), (["--staged"], "index")])
def test_the_heading_names_a_head_that_is_no_commit(repo, flags, name):
    base = repo.commit({"notes.txt": "1"})
    assert repo.run("--no-model", *flags).stdout.startswith(f"Review of {base[:10]}..{name}, ")


@pytest.mark.parametrize("terminal", [False, True])
def test_untrusted_text_stays_text(terminal):
    words = dict.fromkeys(["rule", "path", "message", "excerpt", "trigger"], HOSTILE)
    finding = Finding(
        source="tests", severity="high", details=[Detail(label=HOSTILE, text=HOSTILE)], **words
    )
    report = Report(
        files=1,
        checks=[CheckResult(name="lint", status="error", summary=HOSTILE, output=HOSTILE)],
        findings=[finding],
        dismissed=[Dismissed(kind="refuted", reason=HOSTILE, message=HOSTILE)],
        notes=[HOSTILE],
    )
    text = render(report, terminal=terminal)
    assert "[bold]" in text
    assert not any(mark in text for mark in ("\x1b[2J", "\x1b]", "\r", "\u202e", "\x07"))
    assert not any(line.lstrip().startswith(("::", "NEEDS")) for line in text.splitlines())


@pytest.mark.parametrize("form", ["text", "markdown", "sarif", "json"])
def test_every_format_counts_dismissed_claims(form):
    claim = Dismissed(kind="refuted", reason="it passes", message="It crashes.")
    assert "refuted" in render(Report(files=1, dismissed=[claim]), form)
