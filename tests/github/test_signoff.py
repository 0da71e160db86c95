import pytest

from reviewer.github.gate.signoff import Requirements, is_attempt

HEAD = "1234567" + "a" * 33
CHECKED = "Checked: ran the paging tests\n"


def lacks(text, *, comment=False, **required):
    return " ".join(Requirements(HEAD, **required).unmet(text, must_name_commit=comment))


@pytest.mark.parametrize(
    "text",
    [
        "Checked: the last page of an odd total",
        "**Checked:**\n- paging\n- totals",
        "```text\nChecked: paging with 21 items\n```",
        "Checked: 最終ページの件数を確認しました",
        "Checked: no division by zero, and nothing breaks on an empty basket",
        "Checked: did not run the migration, but read its downgrade",
        f"Sign-off: {HEAD[:7]}\n{CHECKED}",
    ],
)
def test_an_account_of_what_was_checked_is_enough(text):
    assert lacks(text) == ""


@pytest.mark.parametrize(
    "text",
    [
        "",
        "LGTM",
        "Looks good to me, thanks for the quick turnaround! :shipit:",
        "Checked: LGTM",
        "Checked: lgtm! :shipit:\nThanks, Alice",
        "Checked:",
        "Checked: ...",
        "Ran the tests",
        "Reviewed the code, looks great @author",
        "Looked good to me, thanks Robert",
        "Reviewed, no issues found",
        "Verified. Excellent work team!",
        "I barely tested the migration",
        "I have not tested the migration",
        "Please read the style guide next time",
        "> Checked: the paging tests",
        "<!-- Checked: the paging tests -->",
        "- [ ] Checked: the paging tests",
        Requirements(HEAD).template(),
        Requirements(HEAD).template() + "\nCheers, Alice",
        Requirements(HEAD).template().replace("<", "").replace(">", ""),
    ],
)
def test_a_missing_empty_or_unfilled_checked_line_is_not(text):
    assert "say what you checked" in lacks(text)


@pytest.mark.parametrize(
    "line",
    [
        "Waive aaaa1111: false positive",
        "- waived `AAAA1111` because it is intended",
        "I waive the finding aaaa1111, the caller checks it",
        "Waive bbbb2222, aaaa1111: generated files",
        "Waive aaaa1111: policy allows it",
    ],
)
def test_a_waiver_names_the_id_and_a_reason(line):
    assert lacks(CHECKED + line, waive=("aaaa1111",)) == ""


@pytest.mark.parametrize(
    "line",
    [
        "Waive aaaa1111",
        "Waive aaaa1111: ok",
        "Waive aaaa1111: <your reason>",
        "Waive aaaa1111: your reason",
        "Waive aaaa1111 abcdefab",
        "Waive aaaa11112: false positive",
        "Waive all: false positives",
        "Waive bbbb2222: unlike aaaa1111, this is harmless",
        "Acknowledge aaaa1111: false positive",
        "aaaa1111 must be mended first",
        "I do not waive aaaa1111: it is a real bug",
        "~~Waive aaaa1111: false positive~~",
    ],
)
def test_anything_less_waives_nothing(line):
    assert lacks(CHECKED + line, waive=("aaaa1111",)) == "waive `aaaa1111`, with a reason"


def test_a_line_says_which_finding_it_means_and_that_is_no_reason():
    labels = {"aaaa1111": "a.py line 5, ask @octocat: (#12)"}
    required = Requirements(HEAD, waive=("aaaa1111",), labels=labels)
    line = required.template().splitlines()[-1]
    assert line == "Waive aaaa1111: <your reason> (a.py line 5, ask octocat 12)"
    reasons = ["<your reason>", "", "LGTM", "the plugin defines it"]
    texts = [CHECKED + line.replace("<your reason>", reason) for reason in reasons]
    assert [len(required.unmet(text, must_name_commit=False)) for text in texts] == [1, 1, 1, 0]


def test_a_reason_does_not_stand_in_for_what_was_checked():
    text = "Waive aaaa1111: harmless, checked upstream"
    assert "say what you checked" in lacks(text, waive=("aaaa1111",))


def test_a_comment_names_the_whole_commit_and_no_sign_off_names_another():
    assert lacks(f"Sign-off: {HEAD}\n{CHECKED}", comment=True) == ""
    assert "in full" in lacks(f"Sign-off: {HEAD[:12]}\n{CHECKED}", comment=True)
    assert "in full" in lacks(f"I ran the tests on {HEAD} and they fail", comment=True)
    assert "in full" in lacks(f"Sign-off: {'b' * 40}\n{CHECKED}")


def test_many_findings_share_a_line_of_the_template():
    required = Requirements(HEAD, waive=tuple(f"{number:08x}" for number in range(300)))
    text = required.template().replace("<your reason>", "vendored").replace("<what", "imports <")
    assert len(text.splitlines()) == 3
    assert required.unmet(text.replace("you read", ""), must_name_commit=True) == []


def test_only_a_comment_meant_as_a_sign_off_is_an_attempt():
    texts = [CHECKED, f"Sign-off: {HEAD}", "Looks good now, thanks", f"> {CHECKED}Really?", ""]
    assert [is_attempt(text) for text in texts] == [True, True, False, False, False]
