"""A test that lacks something that the user has is never old, and never the change's fault."""

import socket
import tempfile
from pathlib import Path

import pytest
from support.repo import SHOP, check, only, rules

TESTED = {**SHOP, **only("tests"), ".gitignore": ".env\ndata/\nlocal.py\n*.csv\nout/\n"}
EDIT = {"notes.txt": "x"}
RATE_TEST = "from shop.rate import rate\n\ndef test_rate():\n    assert rate() == 2\n"
RED = "def test_red():\n    assert 1 + 1 == 3\n"

READERS = {
    "variable": ("return int(os.environ['SHOP_RATE'])", "variable SHOP_RATE"),
    "default": ("return int(os.getenv('SHOP_RATE', 1))", "variable SHOP_RATE"),
    "copied": ("return int(dict(os.environ).get('SHOP_RATE', 1))", "variable SHOP_RATE"),
    "child": ("return int(os.popen('echo ${SHOP_RATE:-1}').read())", "variable SHOP_RATE"),
    "file": ("return int(open('.env').read())", "file .env"),
    "exists": ("return 2 if pathlib.Path('.env').exists() else 1", "file .env"),
    "folder": ("return 1 + len(glob.glob('data/*'))", "file data"),
    "pattern": ("return 1 + len(glob.glob('shop/*.csv'))", "file shop/rates.csv"),
    "module": ("import local; return local.RATE", "file local.py"),
    "home": ("return int(open(os.path.expanduser('~/.shoprc')).read())", "file ~/.shoprc"),
}


def rate(body):
    return f"import glob, os, pathlib, socket\n\ndef rate():\n    {body}\n"


@pytest.fixture
def user(repo, tmp_path, monkeypatch):
    """The variable and the files that the user has."""
    (tmp_path / "home").mkdir()
    (tmp_path / "home/.shoprc").write_text("2")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("SHOP_RATE", "2")
    repo.write({".env": "2", "data/a": "", "shop/rates.csv": "", "local.py": "RATE = 2"})


def test_each_way_of_asking_is_named_and_granted(repo, user, either_way):
    files = {f"shop/rate_{name}.py": rate(body) for name, (body, _) in READERS.items()}
    files |= {f"tests/test_{n}.py": RATE_TEST.replace(".rate", f".rate_{n}") for n in READERS}
    repo.change({**TESTED, **files}, EDIT)

    report = repo.facts()
    summary = check(report, "tests").summary
    assert (report.verdict, check(report, "tests").old) == ("incomplete", 0)
    assert all(named in summary for _, named in READERS.values()), summary
    assert "`review doctor --allow`" in summary

    assert repo.run("doctor", "--allow").exit_code == 0
    assert check(repo.facts(), "tests").summary == "pytest: 11 passed"
    broken = repo.write({"shop/rate_file.py": rate("return int(open('.env').read()) + 1")})
    assert rules(broken.facts()) == ["failing-test"]


@pytest.mark.parametrize("how", ["default", "copied", "child", "exists", "pattern"])
def test_a_silent_default_is_noticed_on_its_own(repo, user, how):
    body, named = READERS[how]
    repo.change({**TESTED, "shop/rate.py": rate(body), "tests/test_rate.py": RATE_TEST}, EDIT)
    assert named in check(repo.facts(), "tests").summary


def test_a_socket_is_named_and_granted(repo, sandbox):
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as ours:
        ours.bind(f"{folder}/db")
        ours.listen(50)
        body = f"socket.socket(socket.AF_UNIX).connect('{folder}/db'); return 2"
        repo.change({**TESTED, "shop/rate.py": rate(body), "tests/test_rate.py": RATE_TEST}, EDIT)
        assert "the socket " in check(repo.facts(), "tests").summary
        assert repo.run("doctor", "--allow").exit_code == 0
        assert repo.facts().verdict == "needs-human"


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [("not RATE", "incomplete"), ("sys.platform != 'win32'", "needs-human")],
)
def test_a_skip_counts_unless_it_is_for_the_platform(repo, user, condition, verdict):
    test = f"""\
        import os, sys, pytest
        RATE = dict(os.environ).get("SHOP_RATE")

        @pytest.mark.skipif({condition}, reason="cannot")
        def test_skipped(): pass
        """
    report = repo.change({**TESTED, "tests/test_skip.py": test}, EDIT).facts()
    assert report.verdict == verdict
    assert ("SHOP_RATE" in report.model_dump_json()) == (verdict == "incomplete")


def test_a_change_that_newly_needs_a_variable_is_not_blocked(repo, user):
    head = {"shop/rate.py": rate(READERS["variable"][0]), "tests/test_rate.py": RATE_TEST}
    report = repo.change(TESTED, head).facts()
    assert report.verdict == "incomplete"
    assert "`review doctor --grant=SHOP_RATE`" in check(report, "tests").summary
    assert repo.run("doctor", "--grant=SHOP_RATE").exit_code == 0
    assert repo.facts().verdict == "needs-human"


def test_an_optional_variable_does_not_excuse_a_regression(repo, user):
    base = {**TESTED, "shop/__init__.py": "import os\nos.getenv('SHOP_RATE')"}
    repo.change(base, {"shop/paging.py": "def pages(total, size):\n    return 7\n"})
    assert repo.facts().verdict == "blocked"


ASKS = "import os\nEXTRA = int(os.getenv('SHOP_RATE', 0))\n"


@pytest.mark.parametrize("answer", ["--allow", "--decline=SHOP_RATE"])
def test_a_passing_run_counts_once_a_person_has_answered_what_it_asks_for(repo, user, answer):
    repo.change({**TESTED, "shop/__init__.py": ASKS}, EDIT)
    assert "asked for the variable SHOP_RATE" in check(repo.facts(), "tests").summary
    assert repo.run("doctor").exit_code == 3
    assert repo.run("doctor", answer).exit_code == 0
    assert repo.facts().verdict == "needs-human"


def test_a_key_that_no_test_needs_is_declined_by_allow(repo, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-the-users-own")
    repo.change({**TESTED, "shop/__init__.py": "import os\nos.getenv('OPENAI_API_KEY')"}, EDIT)
    assert repo.json("doctor", "--allow")["declined"] == ["OPENAI_API_KEY"]
    assert repo.facts().verdict == "needs-human"


def test_a_look_for_git_at_the_start_does_not_explain_a_skip_for_a_package(repo):
    skipped = "import pytest\npytest.importorskip('absent', reason='optional')\ndef test_a(): pass"
    base = {"conftest.py": "import os\nos.path.exists('.git')", "tests/test_web.py": skipped}
    assert repo.change({**TESTED, **base}, EDIT).facts().verdict == "needs-human"


def test_an_old_failure_is_named_and_the_suites_own_output_is_not_withheld(repo, user):
    writes = "import os\ndef test_out():\n    os.path.exists('out') or os.mkdir('out')\n"
    repo.change({**TESTED, "tests/test_a.py": RED, "tests/test_out.py": writes}, EDIT)
    report = repo.write({"out/left-over": ""}).facts()
    assert (report.verdict, check(report, "tests").old) == ("needs-human", 1)
    for form in ("text", "markdown", "json", "sarif"):
        shown = repo.run("--no-model", "--format", form).stdout.replace("\\", "")
        assert "test_red" in shown and "assert (1 + 1) == 3" in shown, form


@pytest.mark.parametrize(("is_old", "verdict"), [(True, "needs-human"), (False, "blocked")])
def test_what_the_users_own_pytest_left_in_tmp_is_not_withheld(repo, sandbox, is_old, verdict):
    with tempfile.TemporaryDirectory(prefix="pytest-of-", dir="/tmp") as folder:
        (left_over := Path(folder, "pytest-0/test_export0")).mkdir(parents=True)
        (left_over / "rates.txt").write_text("2")
        login = folder.removeprefix("/tmp/pytest-of-")
        conftest = {"conftest.py": f"import os\nos.environ['LOGNAME'] = {login!r}\n"}
        test = {"tests/test_a.py": "def test_export(tmp_path):\n    open(tmp_path / 'rates.txt')\n"}
        repo.change({**TESTED, **conftest, **(test if is_old else {})}, {**EDIT, **test})
        report = repo.facts()
    assert report.verdict == verdict
    assert "did not have" not in report.model_dump_json()


def test_a_granted_file_is_part_of_the_cache_key(repo, user):
    policy = only("tests", extra='sandbox.mounts = [".env"]')
    files = {"shop/rate.py": rate(READERS["file"][0]), "tests/test_rate.py": RATE_TEST}
    assert repo.change({**TESTED, **policy}, files).facts().verdict == "needs-human"
    assert repo.write({".env": "3"}).facts().verdict == "blocked"


@pytest.mark.parametrize(
    ("base", "line", "found"),
    [
        ({}, "from shop.out.util import X", True),
        ({}, "from .out import util", True),
        ({}, "try:\n    import local\nexcept ImportError:\n    pass", False),
        ({"shop/old.py": "from shop.out import util"}, "from .out.util import X", False),
        ({"Makefile": "shop/out/util.py:\n\tgenerate"}, "from .out.util import X", False),
    ],
    ids=["absolute", "relative", "optional", "the base imports it", "built"],
)
def test_source_that_git_ignores(repo, base, line, found):
    repo.change({**TESTED, **base}, {"shop/new.py": line})
    report = repo.write({"shop/out/util.py": "X = 1", "local.py": ""}).facts(head="feature")
    assert rules(report) == (["ignored-source"] if found else [])


GIT_TEST = """\
    import subprocess

    def git(*words):
        return subprocess.check_output(["git", *words], text=True, stderr=subprocess.STDOUT).strip()

    def test_sees_the_history():
        assert git("describe", "--tags", "--abbrev=0") == "v1"
        assert git("remote", "get-url", "origin") == "https://example.test/shop.git"
        assert "hunter" not in git("config", "--list")
        assert not git("status", "--porcelain", "shop/paging.py")
        git("tag", "written-by-a-test")

    def test_no_scratch_file_is_tracked():
        assert not git("ls-files", "*.bak")
    """


@pytest.mark.parametrize("checkout", ["clone", "worktree"])
def test_tests_that_run_git_get_a_repository_without_credentials(
    repo, tmp_path, either_way, checkout
):
    repo.change({**TESTED, "tests/test_git.py": GIT_TEST}, EDIT)
    repo.git("tag", "v1", "main")
    repo.git("remote", "add", "origin", "https://me:hunter2@example.test/shop.git")
    repo.git("config", "http.extraheader", "Authorization: hunter3")
    if checkout == "worktree":
        repo.git("worktree", "add", "-b", "other", str(tmp_path / "other"))
        repo.path = tmp_path / "other"

    report = repo.facts()
    assert report.verdict == "incomplete"
    assert "the file .git" in check(report, "tests").summary
    assert repo.run("doctor", "--allow").exit_code == 0
    assert check(repo.facts(), "tests").summary == "pytest: 3 passed"
    assert "written-by-a-test" not in repo.git("tag")
    assert rules(repo.write({"notes.bak": ""}).facts()) == ["failing-test"]
