import pytest

from reviewer.github.signoff import Demands, is_attempt

HEAD = "1234567" + "a" * 33
CHECKED = "Checked: ran the paging tests\n"


def lacks(text, *, comment=False, **demands):
    return " ".join(Demands(HEAD, **demands).unmet(text, must_name_commit=comment))


@pytest.mark.parametrize(
    "text",
    [
        "Checked: the last page of an odd total",
        "LGTM. I ran the suite locally and tried an empty basket.",
        "Ran the tests",
        "**Checked:**\n- paging\n- totals",
        "```text\nChecked: paging with 21 items\n```",
        "Checked: 最終ページの件数を確認しました",
        "Looks good, tested against staging",
        "I\u2019ve just carefully checked the rounding",
        "Went through the migration and executed it on a copy",
        "Tests run: pytest tests/test_paging.py",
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
        "Checked: everything",
        "Reviewed the code, looks great @author",
        "Looked good to me, thanks Robert",
        "Reviewed, no issues found",
        "Verified. Excellent work team!",
        "Checked: didn't run the suite",
        "Checked: nothing, I trust the author",
        "Checked: xxxxxxx",
        "I barely tested the migration",
        "I have not tested the migration",
        "Please read the style guide next time",
        "> Checked: the paging tests",
        "<!-- Checked: the paging tests -->",
        "- [ ] Checked: the paging tests",
        Demands(HEAD).template(),
        Demands(HEAD).template() + "\nCheers, Alice",
        Demands(HEAD).template().replace("<", "").replace(">", ""),
    ],
)
def test_praise_and_an_unfilled_template_are_not(text):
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


def test_a_reason_does_not_stand_in_for_what_was_checked():
    text = "Waive aaaa1111: harmless, checked upstream"
    assert "say what you checked" in lacks(text, waive=("aaaa1111",))


def test_a_comment_names_the_whole_commit_and_no_sign_off_names_another():
    assert lacks(f"Sign-off: {HEAD}\n{CHECKED}", comment=True) == ""
    assert "in full" in lacks(f"Sign-off: {HEAD[:12]}\n{CHECKED}", comment=True)
    assert "in full" in lacks(f"I ran the tests on {HEAD} and they fail", comment=True)
    assert "in full" in lacks(f"Sign-off: {'b' * 40}\n{CHECKED}")


def test_many_findings_share_a_line_of_the_template():
    demands = Demands(HEAD, waive=tuple(f"{number:08x}" for number in range(300)))
    text = demands.template().replace("<your reason>", "vendored").replace("<what", "imports <")
    assert len(text.splitlines()) == 3
    assert demands.unmet(text.replace("you read", ""), must_name_commit=True) == []


def test_only_a_comment_meant_as_a_sign_off_is_an_attempt():
    texts = ["LGTM!", f"Sign-off: {HEAD}", "Why is this here?", "> LGTM\nReally?", ""]
    assert [is_attempt(text) for text in texts] == [True, True, False, False, False]
