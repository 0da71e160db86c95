import json

import pytest

from reviewer.findings import CheckResult, Dismissed, Finding, Report, Unreviewed
from reviewer.report import render, sarif


def finding(**fields):
    plain = {"id": "ab12cd34", "source": "lint", "rule": "F821", "severity": "high", "message": "m"}
    return Finding(**plain | fields)


def run(**fields):
    log = json.loads(render(Report(files=1, **fields), "sarif"))
    assert log["version"] == "2.1.0"
    (only,) = log["runs"]
    return only


def test_a_finding_has_a_rule_a_place_and_a_stable_fingerprint():
    found = run(findings=[finding(path="café x.py", line=7, blocking=True)])
    (result,) = found["results"]
    assert [rule["id"] for rule in found["tool"]["driver"]["rules"]] == [result["ruleId"]]
    place = result["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]) == (
        "caf%C3%A9%20x.py",
        {"startLine": 7},
    )
    assert (result["level"], result["partialFingerprints"]) == ("error", {"demur/v1": "ab12cd34"})


@pytest.mark.parametrize(("severity", "level"), [("high", "warning"), ("low", "note")])
def test_only_a_blocking_finding_is_an_error(severity, level):
    assert run(findings=[finding(severity=severity)])["results"][0]["level"] == level


@pytest.mark.parametrize("place", [{}, {"path": "a.py", "line": 9, "side": "base"}])
def test_a_finding_with_no_line_on_the_head_still_has_a_location(place):
    (result,) = run(findings=[finding(**place)])["results"]
    assert result["locations"][0]["physicalLocation"]["region"] == {"startLine": 1}


def test_an_incomplete_review_is_not_a_successful_run():
    found = run(
        checks=[CheckResult(name="tests", status="error", summary="timed out")],
        unreviewed=[Unreviewed(path="logo.png", reason="binary")],
        dismissed=[Dismissed(kind="refuted", reason="r", message="m")],
    )
    (invocation,) = found["invocations"]
    assert (invocation["executionSuccessful"], invocation["exitCode"]) == (False, 3)
    told = [(n["level"], n["message"]["text"]) for n in invocation["toolExecutionNotifications"]]
    assert told == [("error", "tests: timed out"), ("note", "logo.png not read: binary")]
    assert found["properties"]["verdict"] == "incomplete"
    assert "1 dismissed" in found["properties"]["tally"]


def test_a_message_cannot_hold_a_link():
    (result,) = run(findings=[finding(message="see [this](https://example.com), a[0]")])["results"]
    assert result["message"]["text"] == r"see \[this\](https://example.com), a[0]"


def test_results_past_the_limit_are_counted(monkeypatch):
    monkeypatch.setattr(sarif, "MOST_RESULTS", 2)
    found = run(findings=[finding()] * 3)
    assert len(found["results"]) == 2
    assert "1 finding did not fit" in json.dumps(found["invocations"])
