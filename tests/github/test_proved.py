"""Proved findings from one review to the next, and their fixes as suggestions."""

import difflib
import json
import re

import pytest
from github.actions import ROOT
from hypothesis import given
from hypothesis import strategies as st

from reviewer.findings import Dismissed, Dispute, Finding, Fix, Proof
from reviewer.github.api.objects import File
from reviewer.github.publish.hunks import suggestion

PROOF = Proof(test="def test_it():\n    assert 0\n", base="pass", head="fail", outcome="regression")


def proved(site, **fields):
    return site.finding(source="reviewer", evidence="reproduced", **{"proof": PROOF} | fields)


@pytest.mark.parametrize(
    "how", ["missed", "argued", "lowered", "summary deleted", "summary edited"]
)
def test_a_second_review_of_a_commit_does_not_forget_a_proved_blocker(site, hub, how):
    site.publish(proved(site))
    hub.review(site.pull, "alice", f"Sign-off: {site.pull.head}\nChecked: the paging tests")
    if how == "summary deleted":
        site.pull.comments.clear()
    if how == "summary edited":
        hub.edit(site.summary, site.summary["body"] + "!")
    lowered = proved(site, blocking=False, severity="low")
    again = {"argued": [lowered.replace(evidence="argued")], "lowered": [lowered]}.get(how, [])
    for _ in range(2):
        assert "Demur%3A blocked" in site.publish(*again).stdout
        assert not site.is_open()
    site.sign()
    assert site.is_open()


@pytest.mark.parametrize(
    "why", ["not run", "too long to keep", "summary edited", "summary deleted"]
)
def test_on_a_new_commit_one_whose_test_was_not_run_must_be_acknowledged(site, hub, why):
    padding = "# padding\n" * 2000 if why == "too long to keep" else ""
    site.publish(proved(site, proof=PROOF.replace(test=padding + PROOF.test)))
    if why == "summary edited":
        hub.edit(site.summary, site.summary["body"] + "!")
    if why == "summary deleted":
        site.pull.comments.clear()
    site.push()
    for _ in range(2):
        site.publish()
        assert "Acknowledge aaaa1111" in site.template
        assert "Fixed" not in site.pull.inline[0]["body"]


@pytest.mark.parametrize("how", ["its test passes", "a dispute"])
def test_a_run_or_a_dispute_retires_it(site, how):
    site.publish(proved(site))
    if how == "a dispute":
        dispute = Dispute(finding="aaaa1111", reason="", outcome="withdrawn", explanation="")
        site.publish(disputes=[dispute])
    else:
        site.push()
        site.publish(dismissed=[Dismissed(kind="refuted", reason="", message="", proof=PROOF)])
    site.publish()
    assert "aaaa1111" not in site.template
    assert site.pull.inline[0]["hidden"]


def test_many_long_proofs_fit_in_the_comment(site):
    proofs = [PROOF.replace(test=f"# {n}\n" + 'é"\n' * 1500) for n in range(60)]
    site.publish(
        *(proved(site, id=f"{n:08x}", message="🙂" * 500, proof=p) for n, p in enumerate(proofs))
    )
    site.publish()
    assert "Waive 00000000" in site.template


@pytest.fixture
def released(request, monkeypatch):
    """A blocked review, a reply and a sign-off, as the first release posted them."""
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_DATE", "2026-01-01T00:00:00Z")
    site = request.getfixturevalue("site")
    saved = json.loads((ROOT / "tests/github/released/pull_request.json").read_text())
    assert site.pull.head == saved.pop("head")
    site.hub.statuses[site.pull.head] = saved.pop("statuses")[1:]
    vars(site.pull).update(saved)
    for _ in range(50):
        site.hub.event(site.pull, "labeled", "bob")
    return site


def test_a_summary_and_a_sign_off_of_the_first_release_still_count(released):
    assert released.is_open()
    assert released.reason == "Signed off by alice"
    released.pull.reviews[-1]["state"] = "DISMISSED"
    assert not released.is_open()
    assert len(released.replies) == 1


def test_its_threads_and_its_proved_blocker_carry_on(released):
    released.publish(released.finding())
    assert re.findall(r"Waive (\w+)", released.template) == ["bbbb2222", "aaaa1111"]
    assert len(released.pull.inline) == 2
    assert released.is_open()


def test_its_proved_blocker_kept_no_test_and_goes_with_a_new_commit(released):
    released.push()
    released.publish()
    assert "bbbb2222" not in released.template


def patch(before, after, path="shop.py", context=3):
    lines = [text.splitlines(keepends=True) for text in (before, after)]
    return "".join(difflib.unified_diff(*lines, f"a/{path}", f"b/{path}", n=context))


def test_a_proved_fix_is_a_suggestion_on_the_lines_that_it_replaces(site):
    after = site.text.replace("value_4 = 4\nvalue_5 = broken", "value_4 = 0\n\nvalue_5 = '```'")
    site.publish(proved(site, fix=Fix(patch=patch(site.text, after), proved=True)))
    (comment,) = site.pull.inline
    assert (comment["start_line"], comment["line"]) == (4, 5)
    assert "````suggestion\nvalue_4 = 0\n\nvalue_5 = '```'\n````" in comment["body"]
    assert "suggestion" not in site.summary["body"]


@pytest.mark.parametrize("flaw", ["unproved", "outside the diff", "two files", "hidden character"])
def test_a_fix_that_cannot_be_applied_whole_is_no_suggestion(site, flaw):
    after = site.text.replace("broken", "'\u200b'" if flaw == "hidden character" else "5")
    after += "extra = 1\n" if flaw == "outside the diff" else ""
    text = patch(site.text, after) + (patch("a\n", "b\n", "b.py") if flaw == "two files" else "")
    site.publish(proved(site, fix=Fix(patch=text, proved=flaw != "unproved")))
    body = site.pull.inline[0]["body"]
    assert ("suggestion" in body, "```diff" in body) == (False, flaw != "unproved")


LINES = st.lists(st.sampled_from(["a", "b", "c", "", "  d", "@@ e"]), min_size=1, max_size=14)


@given(LINES, LINES)
def test_applying_a_suggestion_gives_the_patched_file(head, fixed):
    before, after = ("".join(f"{line}\n" for line in lines) for lines in (head, fixed))
    files = [File(filename="shop.py", patch=patch("", before).split("\n", 2)[2].removesuffix("\n"))]
    fields = {"source": "reviewer", "rule": "r", "severity": "high", "message": "m"}
    fix = Fix(patch=patch(before, after), proved=True)
    made = suggestion(Finding(**fields, path="shop.py", fix=fix), files)
    assert bool(made) == (head != fixed)
    if made:
        last = made.anchor["line"]
        assert [
            *head[: made.anchor.get("start_line", last) - 1],
            *made.lines,
            *head[last:],
        ] == fixed
