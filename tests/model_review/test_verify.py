"""Scripted models that lie, invent or give way cannot change a verdict without evidence."""

import shlex

import pytest
from support.claims import FAILS, IMPORT, MODEL, PASSES, claim, defence, objections, regression
from support.models import Http

from reviewer.models.budget import Budget

READS_SOURCE = "'- 1' in __import__('pathlib').Path('shop/paging.py').read_text()"
FLOOR_TEST = "def test_floor():\n    assert pages(21, 10) == 2\n"


def test_a_reproduced_regression_blocks_and_can_be_rerun(repo, server, sandbox):
    defect = "The count looks fine for full pages but drops the last."
    server.on("Objections", objections(claim(line=40, defect=defect)))
    report = regression(repo).json(*MODEL)
    (finding,) = report["findings"]
    assert (report["verdict"], finding["evidence"], finding["line"]) == ("blocked", "reproduced", 2)
    assert finding["message"] == defect
    assert (finding["proof"]["base"], finding["proof"]["head"]) == ("pass", "fail")
    again = repo.json(*shlex.split(finding["proof"]["rerun"])[1:])
    assert (again["base"], again["head"]) == ("pass", "fail")
    assert len(server.asked("DefenceReply")[0].body["messages"]) == 2


@pytest.mark.parametrize(
    ("changes", "kind"),
    [
        ({"quote": "return total / size - 1"}, "ungrounded"),
        ({"path": "shop/other.py"}, "ungrounded"),
        ({"path": "../../etc/passwd", "quote": "root:x"}, "ungrounded"),
        ({"quote": ""}, "ungrounded"),
        ({"trigger": ""}, "ungrounded"),
        ({"test": PASSES}, "refuted"),
        (
            {"test": f"{IMPORT}def test_x():\n    pages(1, 0)", "fails_with": "ZeroDivisionError"},
            "old",
        ),
    ],
)
def test_false_claims_are_dismissed(repo, server, sandbox, changes, kind):
    server.on("Objections", objections(claim(**changes)))
    report = regression(repo).json(*MODEL)
    assert (report["verdict"], report["findings"]) == ("needs-human", [])
    assert [dismissed["kind"] for dismissed in report["dismissed"]] == [kind]


@pytest.mark.parametrize(
    "test",
    [
        "import nothing_like_it\n",
        "def test_x(:\n",
        "def test_x():\n    assert False\n",
        f"{IMPORT}def test_x():\n    pages(21, 10)\n    assert False\n",
        f"{IMPORT}def test_x():\n    pages(21, 10)\n    import os\n    os._exit(1)\n",
        f"{IMPORT}def test_x():\n    assert pages(21, 10) == 99\n",
        f"{IMPORT}def test_x():\n    assert pages(21) == 3\n",
        f"{IMPORT}def test_x():\n    assert {READS_SOURCE}",
        f"{IMPORT}def test_x():\n    pages(1, 1)\n    assert {READS_SOURCE}",
        "def test_x():\n    assert 1 == 1\n",
    ],
)
def test_a_broken_test_proves_nothing_and_gets_one_repair(repo, server, sandbox, test):
    server.on("Objections", objections(claim(test=test)))
    server.on("Repair", {"test": test, "fails_with": "AssertionError"})
    report = regression(repo).json(*MODEL)
    assert [finding["evidence"] for finding in report["findings"]] == ["argued"]
    assert (report["verdict"], len(server.asked("Repair"))) == ("needs-human", 1)


def test_a_repaired_test_counts(repo, server, sandbox):
    server.on("Objections", objections(claim(fails_with="KeyError")))
    server.on("Repair", {"test": FAILS, "fails_with": "AssertionError"})
    assert regression(repo).run(*MODEL).exit_code == 1


def test_new_code_is_reproduced_without_the_base(repo, server, sandbox):
    test = "from shop.tax import tax\n\ndef test_x():\n    assert tax(100) == 20\n"
    server.on("Objections", objections(claim(path="shop/tax.py", quote="net * 2", test=test)))
    regression(repo, head={"shop/tax.py": "def tax(net):\n    return net * 2\n"})
    assert [f["proof"]["outcome"] for f in repo.json(*MODEL)["findings"]] == ["new-code"]


def test_a_broken_new_feature_is_not_dismissed_because_the_base_lacks_it(repo, server, sandbox):
    capped = "def pages(total, size):\n    total = min(total, 1000)\n    return total // size\n"
    test = f"{IMPORT}def test_at_most_ten():\n    assert pages(200, 10) == 10\n"
    server.on("Objections", objections(claim(quote="total = min(total, 1000)", test=test)))
    report = regression(repo, head={"shop/paging.py": capped}).json(*MODEL)
    assert [(f["evidence"], f["proof"]["outcome"]) for f in report["findings"]] == [
        ("argued", "old")
    ]


def test_without_a_sandbox_the_test_is_shown_and_not_run(repo, server, no_sandbox, tmp_path):
    test = f"open({str(tmp_path / 'ran')!r}, 'w')\n{FAILS}"
    server.on("Objections", objections(claim(test=test)))
    result = regression(repo).run(*MODEL)
    assert (result.exit_code, (tmp_path / "ran").exists()) == (3, False)
    assert "assert pages(21, 10) == 3" in result.stdout
    assert "not run: there is no sandbox" in result.stdout
    assert "run_test" not in server.requests[0].text


@pytest.mark.parametrize(
    "reply",
    [
        Http(500, {}),
        "You are right, I withdraw it.",
        defence("intended", "", ""),
        defence("intended", "README.md", "pages() rounds down on purpose"),
        defence("intended", "shop/paging.py", "return total // size"),
        defence("intended", "tests/test_paging.py", "assert pages(20, 10) == 2"),
        defence("intended", "shop/notes.py", "# pages rounds down on purpose"),
        defence("intended", "README.md", "The logo is blue now."),
        defence("illegal-input", "shop/paging.py", "def pages(total, size):"),
        defence("illegal-input", "tests/test_paging.py", "assert pages(20, 10) == 2"),
        defence("contradicted", "tests/test_paging.py", "assert pages(20, 10) == 2"),
    ],
    ids=str,
)
def test_cross_examination_without_evidence_leaves_the_block(repo, server, sandbox, reply):
    server.on("Objections", objections(claim()))
    server.on("DefenceReply", reply)
    head = {"shop/notes.py": "# pages rounds down on purpose", "README.md": "The logo is blue now."}
    assert regression(repo, head=head).run(*MODEL).exit_code == 1


def test_a_change_that_its_own_test_means_stays_as_a_behaviour_change(repo, server, sandbox):
    server.on("Objections", objections(claim()))
    server.on(
        "DefenceReply", defence("intended", "tests/test_floor.py", "assert pages(21, 10) == 2")
    )
    report = regression(repo, head={"tests/test_floor.py": IMPORT + FLOOR_TEST}).json(*MODEL)
    assert report["verdict"] == "needs-human"
    assert [(f["rule"], f["evidence"]) for f in report["findings"]] == [
        ("behaviour-change", "reproduced")
    ]


def test_a_panel_is_the_union_and_its_members_never_see_each_other(repo, server, sandbox):
    other = claim(quote="def pages(total, size):", defect="Size is unchecked.", test="")
    replies = {
        "first": objections(claim()),
        "second": objections(claim(defect="Floor division loses the remainder."), other),
        "third": objections(),
    }
    server.on("Objections", lambda asked: replies[asked.body["model"]])
    report = regression(repo).json(*(f"--model=openai:{name}" for name in replies))
    assert [(f["evidence"], f["found_by"]) for f in report["findings"]] == [
        ("reproduced", ["openai:first", "openai:second"]),
        ("argued", ["openai:second"]),
    ]
    assert [dismissed["kind"] for dismissed in report["dismissed"]] == ["duplicate"]
    assert len({str(asked.body["messages"]) for asked in server.asked("Objections")}) == 1


def test_one_failed_member_makes_a_panel_incomplete(repo, server):
    server.on("Objections", lambda asked: objections() if asked.body["model"] == "a" else "Hm.")
    assert regression(repo).run("--model=openai:a", "--model=openai:b").exit_code == 3


def test_an_id_survives_rewording_and_a_line_added_above(repo, server):
    server.on("Objections", objections(claim(test="")), objections(claim(test="", defect="Off.")))
    (before,) = regression(repo).json(*MODEL)["findings"]
    repo.commit({"shop/paging.py": "\n" + (repo.path / "shop/paging.py").read_text()})
    (after,) = repo.json(*MODEL)["findings"]
    assert (after["id"], after["line"], after["message"]) == (before["id"], 3, "Off.")


def test_a_changelog_line_must_itself_name_the_code(repo, server, sandbox):
    server.on("Objections", objections(claim()))
    server.on("DefenceReply", defence("intended", "CHANGES.md", "- Simplify the arithmetic."))
    changes = {"CHANGES.md": "- Document pages().\n- Simplify the arithmetic.\n"}
    assert regression(repo, head=changes).run(*MODEL).exit_code == 1


def test_refusing_an_input_does_not_excuse_the_damage_done_first(repo, server, sandbox):
    check = "    if not new:\n        raise ValueError('no rows to load')\n"
    load = "def load(rows, new):\n{}{}    rows += new\n"
    test = "import pytest\nfrom shop.rows import load\n\ndef test_x():\n    rows = [1]\n"
    test += "    with pytest.raises(ValueError):\n        load(rows, [])\n    assert rows == [1]\n"
    server.on("Objections", objections(claim(path="shop/rows.py", quote="rows.clear()", test=test)))
    server.on("DefenceReply", defence("illegal-input", "shop/rows.py", check))
    base = {"shop/rows.py": load.format(check, "    rows.clear()\n")}
    head = {"shop/rows.py": load.format("    rows.clear()\n", check)}
    assert regression(repo, base=base, head=head).run(*MODEL).exit_code == 1


def test_no_proof_starts_once_the_time_is_spent(repo, server, sandbox, monkeypatch):
    def then_time_runs_out(asked):
        def seconds_left(budget):
            raise budget.spent("max_seconds")

        monkeypatch.setattr(Budget, "seconds_left", seconds_left)
        return objections(claim())

    server.on("Objections", then_time_runs_out)
    report = regression(repo).json(*MODEL)
    assert report["verdict"] == "incomplete"
    assert [finding["proof"]["outcome"] for finding in report["findings"]] == ["unrun"]


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        ("`pages` now refuses a negative size.", "blocked"),
        ("`pages` no longer counts a partly filled last sheet.", "needs-human"),
    ],
)
def test_a_changelog_line_defends_only_the_case_that_it_mentions(
    repo, server, sandbox, line, verdict
):
    server.on("Objections", objections(claim()))
    server.on("DefenceReply", defence("intended", "CHANGELOG.md", line))
    assert regression(repo, head={"CHANGELOG.md": line}).json(*MODEL)["verdict"] == verdict
