import pytest
from support.environments import make_environment
from support.repo import SHOP, check, only, rules

TESTED = {**SHOP, **only("tests")}
BROKEN = {"shop/paging.py": "def pages(total, size):\n    return 7\n"}
RED = "def test_red():\n    assert 1 + 1 == 3\n"
EDIT = {"notes.txt": "x"}


def test_new_failure_in_a_suite_that_was_already_red(repo):
    stops_early = {"pytest.ini": "[pytest]\naddopts = -x", "tests/test_a.py": RED}
    report = repo.change({**TESTED, **stops_early}, BROKEN).facts()
    (finding,) = report.findings
    assert (finding.path, finding.line, finding.blocking) == ("tests/test_paging.py", 5, True)
    assert "passes on the base and fails now: AssertionError: assert 7 == 2" in finding.message
    assert (check(report, "tests").status, check(report, "tests").old) == ("fail", 1)


@pytest.mark.parametrize(
    "head",
    [
        {"tests/test_a.py": None, "tests/unit/test_b.py": RED},
        {"tests/test_a.py": RED.replace("test_red", "test_crimson")},
        {
            "tests/test_a.py": "",
            "tests/test_b.py": "class TestB:\n    def test_red(self):\n        assert 1 + 1 == 3",
        },
    ],
    ids=["file renamed", "test renamed", "moved into a class"],
)
def test_old_failure_stays_old(repo, head):
    report = repo.change({**TESTED, "tests/test_a.py": RED}, head).facts()
    assert (report.verdict, check(report, "tests").old) == ("needs-human", 1)


def test_new_failing_test_beside_an_old_one_that_fails_alike(repo):
    head = {"tests/test_a.py": RED + RED.replace("red", "new")}
    report = repo.change({**TESTED, "tests/test_a.py": RED}, head).facts()
    assert [f.message.split()[0] for f in report.findings] == ["test_new"]


def test_flaky_test_is_reported_and_does_not_block(repo, tmp_path, no_sandbox):
    flaky = f"""\
        import os

        def test_once():
            seen = os.path.exists("{tmp_path}/seen")
            open("{tmp_path}/seen", "w").close()
            assert seen
        """
    report = repo.change(TESTED, {"tests/test_flaky.py": flaky}).facts()
    assert (rules(report), report.verdict) == (["flaky-test"], "needs-human")


def test_failure_that_needs_another_test_is_not_flaky(repo):
    polluter = "import shop.paging\nshop.paging.pages = lambda *a: 0\n"
    assert rules(repo.change(TESTED, {"tests/test_a.py": polluter}).facts()) == ["failing-test"]


@pytest.mark.parametrize("importer", ["tests/test_more.py", "tests/conftest.py"])
def test_import_that_no_longer_works_blocks(repo, importer):
    repo.change({**TESTED, importer: "import shop.old\n", "shop/old.py": ""}, {"shop/old.py": None})
    report = repo.facts()
    assert (rules(report), report.verdict) == (["collection-error"], "blocked")


@pytest.mark.parametrize(
    ("base", "head", "why"),
    [
        ({}, {"tests/test_z.py": "import os\ndef test_x():\n    os._exit(0)"}, "left no result"),
        (
            {},
            {"tests/test_z.py": "import pytest\ndef test_x():\n    pytest.exit('', 0)"},
            "never ran",
        ),
        ({}, {"pytest.ini": "[pytest]\naddopts = --collect-only"}, "never ran"),
        ({}, {"pytest.ini": "[pytest]\naddopts = -k nothing"}, "no test passed"),
        ({"shop/__init__.py": "import os\nos.environ['NEEDED']"}, EDIT, "no test passed"),
        ({"setup.py": "ext_modules = []"}, {"shop/fast.c": "int x;"}, "set tests.build"),
    ],
)
def test_green_exit_without_real_results_is_incomplete(repo, base, head, why):
    report = repo.change({**TESTED, **base}, head).facts()
    assert report.verdict == "incomplete"
    assert why in check(report, "tests").summary


def test_build_command_runs_first(repo):
    base = {**SHOP, **only("tests", extra='tests.build = "cp shop/fast.c shop/fast.py"')}
    head = {"shop/fast.c": "X = 1", "tests/test_fast.py": "from shop.fast import X"}
    assert repo.change(base, head).facts().verdict == "needs-human"


def test_plugin_that_fails_a_green_run_blocks(repo):
    gate = "def pytest_sessionfinish(session):\n    session.exitstatus = 1\n"
    assert rules(repo.change(TESTED, {"conftest.py": gate}).facts()) == ["failing-suite"]


def test_project_without_tests_is_skipped_and_one_without_pytest_is_not(repo, tmp_path):
    report = repo.change(only("tests"), {"a.py": ""}).facts()
    assert (check(report, "tests").status, report.verdict) == ("skipped", "needs-human")
    report = repo.write(SHOP).facts(python=make_environment(tmp_path / "env", with_pytest=False))
    assert "pytest is not installed" in check(report, "tests").summary


@pytest.mark.with_plugins
def test_suite_under_xdist(repo):
    repo.change({**TESTED, "pytest.ini": "[pytest]\naddopts = -n 1"}, BROKEN)
    report = repo.facts()
    assert (rules(report), check(report, "tests").status) == (["failing-test"], "fail")


def test_failure_reads_the_same_in_every_run(repo, either_way):
    test = "def test_x(tmp_path):\n    assert not (object(), str(tmp_path), __file__)\n"
    repo.change(TESTED, {"tests/test_x.py": test})
    first, second = (repo.facts(use_cache=False).findings for _ in range(2))
    assert first == second
    assert "0x..." in first[0].message


def test_a_retry_does_not_profit_from_what_the_first_run_left(repo):
    test = """\
        import os

        def test_save():
            open("out/a", "w")

        def test_init():
            os.mkdir("out")
        """
    assert rules(repo.change(TESTED, {"tests/test_store.py": test}).facts()) == ["failing-test"]


def test_failing_on_the_base_in_another_way_is_not_old(repo):
    red = "from shop.paging import pages\ndef test_red():\n    assert pages(1, 1) == 5\n"
    head = {"shop/paging.py": "def pages(total, size):\n    return 2\n"}
    report = repo.change({**TESTED, "tests/test_a.py": red}, head).facts()
    assert (report.verdict, check(report, "tests").old) == ("incomplete", 0)
    assert "in another way" in check(report, "tests").summary


@pytest.mark.parametrize(
    "test",
    [
        "import random\ndef test_red():\n    assert random.random() > 1\n",
        "import pytest, uuid\n@pytest.mark.parametrize('k', [str(uuid.uuid1())])\n"
        "def test_red(k):\n    assert not k\n",
    ],
    ids=["message", "id"],
)
def test_an_old_failure_with_random_parts_stays_old(repo, test):
    report = repo.change({**TESTED, "tests/test_a.py": test}, EDIT).facts()
    assert (report.verdict, check(report, "tests").old) == ("needs-human", 1)


def test_tests_that_fail_for_one_cause_are_one_finding(repo):
    tests = "".join(f"def test_{n}():\n    assert pages({n}, 1) == {n}\n" for n in range(11))
    base = {**TESTED, "tests/test_many.py": f"from shop.paging import pages\n{tests}"}
    head = {"shop/paging.py": "def pages(total, size):\n    return {}['eu']\n"}
    (finding,) = repo.change(base, head).facts().findings
    assert finding.message == "12 tests pass on the base and fail now: KeyError: 'eu'"
    assert (finding.place, finding.excerpt) == ("shop/paging.py:2", "    return {}['eu']")
    assert "tests/test_many.py:3: assert pages(0, 1) == 0" in finding.details[1].text
    assert " -m pytest tests/test_many.py::test_0 " in finding.rerun


@pytest.mark.with_plugins
def test_a_test_that_crashes_an_xdist_worker_is_a_failure(repo):
    crash = {"shop/paging.py": "import os\ndef pages(total, size):\n    os._exit(3)\n"}
    report = repo.change({**TESTED, "pytest.ini": "[pytest]\naddopts = -n 1"}, crash).facts()
    assert rules(report) == ["failing-test"]
