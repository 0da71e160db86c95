from pathlib import Path

import pytest
from support.environments import make_environment
from support.repo import check, only

from reviewer.util.cache import cache_home

LIBRARY = "def price() -> int:\n    return 1\n"
TYPED = {
    **only("types"),
    "mypy.ini": "[mypy]\n",
    "shop/__init__.py": "",
    "shop/prices.py": LIBRARY,
    "app.py": "from shop.prices import price\n\ntotal: int = price()\nold: str = 1\n",
}
RETYPED = {"shop/prices.py": 'def price() -> str:\n    return ""\n'}


@pytest.fixture(autouse=True)
def warm(monkeypatch, tmp_path_factory, isolated):
    monkeypatch.setenv("DEMUR_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "mypy-cache"))


def test_broken_caller_in_an_untouched_file(repo, either_way):
    report = repo.change(TYPED, {**RETYPED, "mypy.py": ""}).facts()
    assert [(f.path, f.line, f.blocking) for f in report.findings] == [("app.py", 3, True)]
    assert check(report, "types").old == 1


def test_an_edit_that_silences_mypy_is_the_finding(repo):
    report = repo.change(TYPED, {**RETYPED, "mypy.ini": "[mypy]\nignore_errors = True\n"}).facts()
    (finding,) = report.findings
    assert (finding.rule, finding.path, finding.severity) == (
        "relaxed-settings",
        "mypy.ini",
        "high",
    )
    assert finding.details[0].text.startswith("app.py:3: assignment")


def test_our_mypy_stands_in_for_one_that_is_not_installed(repo, tmp_path):
    python = make_environment(tmp_path / "env", with_pytest=False)
    head = {"shop/prices.py": 'def price(item: str) -> str:\n    return ""\n'}
    report = repo.change(TYPED, head).facts(python=python)
    assert [(f.rule, f.path, f.blocking) for f in report.findings] == [("call-arg", "app.py", True)]
    assert "Demur's own" in check(report, "types").summary


def test_errors_from_a_package_that_is_not_installed_do_not_block(repo):
    code = "import absent\nfrom shop.gone import x\ndef f() -> int:\n    return absent.f()\n"
    repo.change({**TYPED, "mypy.ini": "[mypy]\nwarn_return_any = True"}, {"shop/new.py": code})
    report = repo.facts()
    assert [(f.rule, f.line, f.blocking) for f in report.findings] == [
        ("import-not-found", 2, True)
    ]
    assert "left out 2 errors" in check(report, "types").summary


def test_a_plugin_that_is_not_installed_is_said_to_have_stopped_mypy(repo):
    repo.change({**TYPED, "mypy.ini": "[mypy]\nplugins = absent.mypy"}, RETYPED)
    result = check(repo.facts(), "types")
    assert (result.status, "absent" in result.summary) == ("error", True)


def test_the_projects_command_gives_the_files_and_flags(repo):
    base = {**TYPED, "mypy.ini": "", "Makefile": "types:\n\tmypy --disallow-untyped-defs shop\n"}
    untyped = "def f(x): ...\n"
    report = repo.change(base, {"shop/new.py": untyped, "other.py": untyped}).facts()
    assert [(f.path, f.blocking) for f in report.findings] == [("shop/new.py", True)]
    assert report.findings[0].rerun == "mypy --disallow-untyped-defs shop/new.py"


def test_a_file_that_our_targets_name_twice_hides_no_error(repo):
    base = {**only("types"), "mypy.ini": "[mypy]", "src/shop/__init__.py": "x: int = 1\n"}
    base |= {"tests/__init__.py": "", "tests/test_a.py": "from src.shop import x\n"}
    report = repo.change(base, {"src/shop/__init__.py": "x: int = ''\n"}).facts()
    assert [(f.rule, f.blocking) for f in report.findings] == [("assignment", True)]


def test_mypy_does_not_see_our_pytest_plugins(repo):
    optional = {"app.py": "import demur_events  # type: ignore[import-not-found]\n"}
    assert check(repo.change(TYPED, optional).facts(), "types").status == "pass"


def test_errors_do_not_block_without_settings_nor_do_twins_and_old_syntax_hide_them(repo):
    awkward = {
        "one/run.py": "import shop\n",
        "two/run.py": "import shop\n",
        "legacy.py": "import shop\nprint 'old'\n",
    }
    base = {name: text for name, text in TYPED.items() if name != "mypy.ini"}
    report = repo.change({**base, **awkward}, RETYPED).facts()
    assert [(f.path, f.blocking) for f in report.findings] == [("app.py", False)]
    assert report.verdict == "needs-human"


def test_neither_a_same_sized_edit_nor_a_damaged_cache_hides_an_error(repo):
    repo.change(TYPED, {"shop/prices.py": LIBRARY.replace("1", "22")})
    assert check(repo.facts(), "types").status == "pass"
    repo.write({"shop/prices.py": LIBRARY.replace("1", '""')})
    assert [f.rule for f in repo.facts().findings] == ["return-value"]
    for file in filter(Path.is_file, cache_home().rglob("*")):
        file.write_bytes(b"\0damaged" * 50)
    assert [f.rule for f in repo.facts().findings] == ["return-value"]


def test_a_plugin_runs_in_the_sandbox(repo, tmp_path, sandbox):
    marker = tmp_path / "escaped"
    plugin = f"open({str(marker)!r}, 'w').close()\nraise SystemExit(9)\n"
    repo.change({**TYPED, "mypy.ini": "[mypy]\nplugins = plugin.py\n"}, {"plugin.py": plugin})
    assert check(repo.facts(), "types").status == "error"
    assert not marker.exists()


def test_tests_that_the_base_does_not_hold_to_mypy_do_not_block(repo):
    wrong = "len(1)\n"
    base = {**only("types"), "mypy.ini": "[mypy]", "test_a.py": wrong * 5, "a.py": wrong * 5}
    report = repo.change(base, {"test_a.py": wrong * 6, "a.py": wrong * 6}).facts()
    assert {f.path: f.blocking for f in report.findings} == {"a.py": True}
