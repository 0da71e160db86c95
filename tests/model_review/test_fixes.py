"""A fix is shown as proved only when runs prove it, whatever the model sends."""

import shlex
import subprocess

import pytest
from support.claims import FAILS, FLOORED, IMPORT, MODEL, claim, defence, objections
from support.models import Calls
from support.repo import SHOP, only

OLD = "    return total // size\n"
HONEST = "    return -(-total // size)\n"


def patch(new=HONEST, old=OLD, path="shop/paging.py", test=""):
    return {"edits": [{"path": path, "old": old, "new": new}], "test": test}


@pytest.fixture
def review(repo, server, sandbox):
    def run(*fixes, checks=(), policy="", base=None, head=None, claims=None):
        server.on("Objections", objections(*(claims or [claim()])))
        server.on("FixReply", *fixes)
        files = {**SHOP, **only("tests", *checks, extra=policy), **(base or {})}
        return repo.change(files, {**FLOORED, **(head or {})}).json(*MODEL)

    return run


def proved(report):
    return [bool(finding["fix"] and finding["fix"]["proved"]) for finding in report["findings"]]


def test_a_proved_fix_is_printed_and_applied_with_its_test(repo, review):
    assert proved(review(patch())) == [True]
    printed = repo.run("fix").stdout
    assert f"-{OLD}+{HONEST}" in printed
    assert repo.git("status", "--porcelain") == ""
    subprocess.run(["git", "apply", "--check"], input=printed.encode(), cwd=repo.path, check=True)
    assert repo.run("fix", "--apply").exit_code == 0
    assert repo.git("status", "--porcelain") == "M shop/paging.py\n?? tests/test_last_page.py"
    assert (repo.path / "tests/test_last_page.py").read_text() == FAILS
    assert repo.json(*MODEL)["findings"] == []


def test_fixes_are_refused_once_the_files_have_changed(repo, review):
    review(patch())
    assert "no finding 'nope'" in repo.run("fix", "nope").stderr
    repo.write({"shop/__init__.py": "# edited\n"})
    result = repo.run("fix", "--apply")
    assert (result.exit_code, "has changed since" in result.stderr) == (2, True)
    assert repo.git("status", "--porcelain") == "M shop/__init__.py"


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (patch(old="    return total / size\n"), "does not apply"),
        (patch(path="../outside.py"), "does not apply"),
        (patch("    return total // size * 1\n"), "does not pass"),
        (patch("    return 3 if total == 21 else total // size\n"), "neighbouring"),
        (patch("    return total // size + (total * size == 210)\n"), "neighbouring"),
        (
            patch("    import sys\n    return total // size + ('pytest' in sys.modules)\n"),
            "running",
        ),
        (patch("== 3", "== 2", "tests/test_paging.py"), "a test, a setting"),
        (patch("lint.enabled = true", "lint.enabled = false", ".review.toml"), "a test, a setting"),
        (patch("    return total // size + 1\n"), "breaks 1 test"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_fix_is_never_proved_and_changes_no_finding(repo, server, review, reply, why):
    report = review(reply)
    (finding,) = report["findings"]
    assert (proved(report), finding["blocking"], finding["evidence"]) == (
        [False],
        True,
        "reproduced",
    )
    assert any(why in note for note in report["notes"])
    assert len(server.asked("FixReply")) == 2
    assert repo.run("fix", "--apply").exit_code == 2


def test_a_special_case_of_the_inputs_shape_is_caught_by_a_longer_input(server, review):
    total = "def total(prices):\n    return sum({})\n"
    test = "from shop.cart import total\n\ndef test_x():\n    assert total([5, 5]) == 10\n"
    cheat = patch("prices if len(prices) == 2 else set(prices)", "set(prices)", "shop/cart.py")
    report = review(
        cheat,
        patch("prices", "set(prices)", "shop/cart.py"),
        base={"shop/cart.py": total.format("prices")},
        head={"shop/cart.py": total.format("set(prices)")},
        claims=[claim(path="shop/cart.py", quote="return sum(set(prices))", test=test)],
    )
    assert "total([5, 5, 5])" in server.asked("FixReply")[1].text
    assert proved(report) == [True]


def test_a_fix_that_moves_a_new_limit_by_one_is_no_special_case(review):
    fits = "def fits(count):\n    return {}\n"
    test = "from shop.cart import fits\n\ndef test_x():\n    assert fits(50)\n"
    report = review(
        patch("count <= 50", "count < 50", "shop/cart.py"),
        base={"shop/cart.py": fits.format("True")},
        head={"shop/cart.py": fits.format("count < 50")},
        claims=[claim(path="shop/cart.py", quote="return count < 50", test=test)],
    )
    assert proved(report) == [True]


def test_a_proof_is_run_and_kept_beside_the_changed_packages_tests(repo, server, review):
    base = {
        "pytest.ini": "[pytest]\npython_files = *_tests.py\n",
        "shop/tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef size():\n    return 10\n",
        "shop/tests/one_tests.py": f"{IMPORT}def test_one(size):\n    assert pages(10, size)\n",
        "shop/tests/none_tests.py": f"{IMPORT}def test_none():\n    assert not pages(0, 5)\n",
    }
    test = f"{IMPORT}def test_last_page(size):\n    assert pages(21, size) == 3\n"
    review(patch(), base=base, claims=[claim(test=test)])
    assert "saved in `shop/tests/`" in server.asked("Objections")[0].text
    assert "+++ b/shop/tests/last_page_tests.py" in repo.run("fix").stdout


def test_a_fix_gets_one_repair_and_must_bring_no_lint_finding(server, review):
    crashes = patch(f"    if size is None:\n        return missing\n{HONEST}")
    assert proved(review(crashes, patch(), checks=["lint"])) == [True]
    assert "F821" in server.asked("FixReply")[1].text


def test_a_test_that_the_projects_linter_rejects_is_rewritten(repo, review):
    untidy = [claim(test=f"import os\n{FAILS}")]
    base = {"ruff.toml": "lint.select = ['F']\n"}
    review(patch(), patch(test=FAILS), checks=["lint"], base=base, claims=untidy)
    repo.run("fix", "--apply")
    assert repo.json("--no-model")["findings"] == []


def test_two_findings_with_one_cause_share_a_fix(repo, server, review):
    test = f"{IMPORT}def test_short_list():\n    assert pages(5, 10) == 1\n"
    other = claim(quote="def pages(total, size):", defect="Short lists vanish.", test=test)
    assert proved(review(patch(), claims=[claim(), other])) == [True, True]
    assert len(server.asked("FixReply")) == 1
    assert repo.run("fix", "--apply").stdout.count("Applied") == 2


@pytest.mark.parametrize(
    ("joint", "exit_code"),
    [("max(low, min(value, high))", 0), ("9 if value == 12 else max(low, value)", 3)],
    ids=["honest", "cheat"],
)
def test_fixes_that_edit_the_same_line_are_rewritten_as_one(repo, server, review, joint, exit_code):
    clamp = "def clamp(value, low, high):\n    return {}\n"
    test = "from shop.limit import clamp\n\ndef test_{}():\n    assert clamp({}, 3, 9) == {}\n"
    where = {"path": "shop/limit.py", "quote": "return value"}

    def returning(expression):
        return patch(f"return {expression}", "return value", "shop/limit.py")

    server.on("JointFixReply", {"edits": returning(joint)["edits"]})
    report = review(
        lambda asked: returning("max(low, value)" if "Small" in asked.text else "min(value, high)"),
        base={"shop/limit.py": clamp.format("sorted([low, value, high])[1]")},
        head={"shop/limit.py": clamp.format("value")},
        claims=[
            claim(**where, defect="Small ones get through.", test=test.format("low", 2, 3)),
            claim(**where, defect="No upper limit.", test=test.format("high", 12, 9)),
        ],
    )
    assert proved(report) == [True, True]
    assert any("also proved together" in note for note in report["notes"]) == (exit_code == 0)
    assert repo.run("fix", "--apply").exit_code == exit_code
    assert (joint in (repo.path / "shop/limit.py").read_text()) == (exit_code == 0)


def test_the_policy_can_switch_fixes_off(server, review):
    assert proved(review(patch(), policy="reviewer.fixes = false")) == [False]
    assert server.asked("FixReply") == []


def test_a_fix_does_not_get_what_only_the_suite_was_given(review, monkeypatch):
    monkeypatch.setenv("SHOP_DATABASE", "somewhere")
    test = "import os\n\ndef test_database():\n    assert os.environ['SHOP_DATABASE']\n"
    report = review(
        patch(), policy="tests.env = ['SHOP_DATABASE']", base={"tests/test_db.py": test}
    )
    assert proved(report) == [False]
    assert any("needs the variable SHOP_DATABASE" in note for note in report["notes"])


def test_the_cross_examination_is_told_when_fixes_break_the_changes_own_tests(server, review):
    line = "assert pages(25, 10) == 2"
    meant = defence("intended", "tests/test_floor.py", line)
    server.on("DefenceReply", defence("none", "", ""), meant)
    head = {"tests/test_floor.py": f"{IMPORT}def test_floor():\n    {line}\n"}
    (finding,) = review(patch(), head=head)["findings"]
    assert "tests/test_floor.py::test_floor" in server.asked("DefenceReply")[1].text
    assert (finding["rule"], finding["blocking"], finding["fix"]) == (
        "behaviour-change",
        False,
        None,
    )


SAVE = "def save(rows, key, value):\n{}    rows[key] = value\n"
PROMISE = "A saved row is never overwritten."
GUARD = f'    """{PROMISE}"""\n    if rows.get(key):\n        return\n'


@pytest.mark.parametrize(
    ("old", "new", "quote", "evidence"),
    [
        ("if rows.get(key):", "if key in rows:", PROMISE, "reproduced"),
        ("if rows.get(key):", "if key in rows:", "Nothing says this anywhere.", "argued"),
        ("rows[key] = value", "rows.setdefault(key, value)", PROMISE, "argued"),
    ],
    ids=["promised", "not-promised", "older-line"],
)
def test_a_fix_to_a_new_guard_reproduces_a_claim(server, review, old, new, quote, evidence):
    test = "from shop.rows import save\n\ndef test_zero_is_kept():\n    rows = {'a': 0}\n"
    test += "    save(rows, 'a', 5)\n    assert rows == {'a': 0}\n"
    promise = {"guarantee_path": "shop/rows.py", "guarantee_quote": quote}
    server.on("GuaranteedFixReply", patch(new, old, "shop/rows.py") | promise)
    report = review(
        patch(),
        base={"shop/rows.py": SAVE.format("")},
        head={"shop/rows.py": SAVE.format(GUARD)},
        claims=[claim(path="shop/rows.py", quote="if rows.get(key):", test=test)],
    )
    assert [finding["evidence"] for finding in report["findings"]] == [evidence]
    assert proved(report) == [evidence == "reproduced"]
    assert len(server.asked("DefenceReply")) == (evidence == "reproduced")


def test_a_masked_proof_is_rerun_disputed_and_applied_as_it_was_written(repo, server, review):
    check = "def is_strong(text):\n    return len(text) {} 8\n"
    test = "from shop.auth import is_strong\n\ndef test_eight():\n"
    test += '    password = "abcd1234"\n    assert is_strong(password)\n'
    report = review(
        patch(">= 8", "> 8", "shop/auth.py"),
        base={"shop/auth.py": check.format(">=")},
        head={"shop/auth.py": check.format(">")},
        claims=[claim(path="shop/auth.py", quote="return len(text) > 8", test=test)],
    )
    (finding,) = report["findings"]
    assert "abcd1234" not in finding["proof"]["test"]
    assert repo.json(*shlex.split(finding["proof"]["rerun"])[1:])["outcome"] == "regression"
    server.on("DisputeReply", defence("none", "", "", test="", their_test_covers_trigger=False))
    assert repo.json("dispute", finding["id"], "--reason", "no")["verdict"] == "blocked"
    assert 'password = "abcd1234"' in repo.run("fix").stdout


def test_a_file_with_crlf_line_ends_keeps_them(repo, review):
    crlf = FLOORED["shop/paging.py"].replace("\n", "\r\n").encode()
    review(patch(), head={"shop/paging.py": crlf})
    assert repo.run("fix", "--apply").exit_code == 0
    assert (repo.path / "shop/paging.py").read_bytes().endswith(b"(-total // size)\r\n")


def test_a_unittest_project_gets_a_proof_and_a_fix_in_its_own_style(repo, server, review):
    case = f"import unittest\n{IMPORT}class Pages(unittest.TestCase):\n"
    case += "    def test_{}(self):\n        self.assertEqual(pages({}, 10), {})\n"
    report = review(
        patch("    return total // size + (total * size == 210)\n"),
        patch(),
        policy="tests.runner = 'unittest'",
        base={"tests/__init__.py": "", "tests/test_paging.py": case.format("full", 20, 2)},
        claims=[claim(test=case.format("partial", 21, 3))],
    )
    assert (proved(report), len(server.asked("FixReply"))) == ([True], 2)
    assert "unittest.TestCase" in server.asked("Objections")[0].text


def test_a_fix_may_name_the_value_that_the_defect_is_about(review):
    pages = SHOP["shop/paging.py"] + "\n\ndef quote(name):\n"
    base = {"shop/paging.py": pages + "    return name if name in HIDDEN else f'[{name}]'\n"}
    base["shop/paging.py"] += "\n\nHIDDEN = ['ROWID'.lower()]\n"
    head = {"shop/paging.py": pages + "    return f'[{name}]'\n"}
    test = "from shop.paging import quote\n\n\ndef test_rowid():\n"
    test += "    assert quote('rowid') == 'rowid'\n"
    found = claim(quote="return f'[{name}]'", test=test)
    fix = patch("return name if name == 'rowid' else f'[{name}]'", "return f'[{name}]'")
    assert proved(review(fix, base=base, head=head, claims=[found])) == [True]


def test_the_fixer_can_try_a_patch_before_it_answers(server, review):
    tries = [("try_patch", {"edits": patch(new)["edits"]}) for new in (OLD + "    # no\n", HONEST)]

    assert proved(review(Calls(tries), patch())) == [True]
    results = server.asked("FixReply")[-1].text
    assert "Not proved: the test does not pass with it" in results and "Proved." in results
