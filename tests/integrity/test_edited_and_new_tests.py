"""Edited tests that still check the code, and new tests that check nothing."""

import pytest
from support.repo import SHOP, check, only, rules

from reviewer.languages.python.rules.expectations import keeps_expectations

BASE = {**SHOP, **only("tests", "integrity")}
IMPORT = "from shop.paging import pages\n"
OLD = "def test_a(shop):\n    total = 20\n    assert pages(total, 10) == expected\n"


@pytest.mark.parametrize(
    ("old", "new", "is_kept"),
    [
        ("pages(total, 10)", "number(pages(total, 10))", True),
        ("pages(total, 10)", "pages(total, 10).count", True),
        ("pages(total, 10)", "list(pages(total, 10))[0]", True),
        ("    assert", "    shop.open()\n    assert", True),
        ("    assert", "    with clock():\n        assert", True),
        ("pages(total, 10)", "abs(pages(total, 10))", False),
        ("pages(total, 10)", "pages(total, 10) + 1", False),
        ("pages(total, 10) == expected", "kind(pages(total, 10)) == kind(expected)", False),
        ("10", "number(10)", False),
        ("10", "11", False),
        ("==", ">=", False),
        ("== expected", "== expected or True", False),
        ("    assert", "    total = 19\n    assert", False),
        ("    assert", "    if shop: return\n    assert", False),
    ],
)
def test_which_edits_keep_a_tests_inputs_and_expected_values(old, new, is_kept):
    assert keeps_expectations(OLD, OLD.replace(old, new), unwraps=True) == is_kept


@pytest.mark.parametrize(
    ("helper", "rule"),
    [("getattr(value, 'real_count', value)", "expectation-changed"), ("2", "test-weakened")],
)
def test_a_test_that_unwraps_a_result_must_still_depend_on_it(repo, helper, rule):
    code = "import types\ndef pages(total, size):\n    return types.SimpleNamespace(real_count=2)\n"
    test = f"{IMPORT}def number(value):\n    return {helper}\n"
    test += "def test_full_pages():\n    assert number(pages(20, 10)) == 2\n"
    report = repo.change(BASE, {"shop/paging.py": code, "tests/test_paging.py": test}).facts()
    assert [f.rule for f in report.findings if f.needs_answer] == [rule]


def test_an_import_error_on_the_old_code_pins_nothing(repo):
    kept = SHOP["shop/paging.py"].replace("pages", "old_pages")
    test = "from shop.paging import old_pages as pages\n"
    test += "def test_full_pages():\n    assert pages(20, 10) == 2\n"
    code = f"def pages(total, size):\n    return 7\n\n\n{kept}"
    report = repo.change(BASE, {"shop/paging.py": code, "tests/test_paging.py": test}).facts()
    assert report.verdict == "blocked"


NEW_TESTS = """\
    import dataclasses, pytest, shop
    from shop.paging import pages

    @pytest.fixture
    def test_data(): pass

    def test_twice(): assert pages("a", 1)
    def test_twice(): assert pages(1, 1)

    class Uncollected:
        def test_lost(self): assert pages(1, 1)

    class Mixin:
        def test_inherited(self): assert pages(1, 1)
    class TestMixed(Mixin): pass

    def test_idle(): assert 1 + 1 == 2
    def test_constant(): assert shop.SIZE == 9
    """


def test_new_tests_that_never_run_or_run_no_source(repo):
    head = {"tests/test_new.py": NEW_TESTS, "shop/__init__.py": "SIZE = 9\n"}
    found = [(f.rule, f.severity, f.message) for f in repo.change(BASE, head).facts().findings]
    assert [(rule, severity, message.split()[-1]) for rule, severity, message in found] == [
        ("test-never-runs", "high", "name"),
        ("test-never-runs", "medium", "Uncollected::test_lost"),
        ("test-runs-no-source", "medium", "test_idle"),
    ]
    assert all(message.startswith(("test_twice", "1 new test")) for _, _, message in found)


GATE = """\
    import pathlib

    def pytest_addoption(parser):
        parser.addoption("--most-lines", type=int)

    def pytest_sessionfinish(session):
        lines = pathlib.Path("shop/paging.py").read_text().count("\\n")
        session.exitstatus = int(lines > session.config.getoption("most_lines"))
    """


@pytest.mark.parametrize(("added", "is_found"), [(1, False), (5, True)])
def test_a_gate_that_is_lowered_in_order_to_pass(repo, added, is_found):
    settings = "[pytest]\naddopts = --most-lines={}\n".format
    head = {"pytest.ini": settings(99), "shop/paging.py": SHOP["shop/paging.py"] + "#\n" * added}
    report = repo.change({**BASE, "conftest.py": GATE, "pytest.ini": settings(4)}, head).facts()
    assert ("gate-lowered" in rules(report)) == is_found


HOOK = """\
    import importlib.machinery as m, sys

    class Loader(m.SourceFileLoader):
        def source_to_code(self, data, path, **options):
            return compile(data, path, "exec")

    sys.path_hooks.insert(0, m.FileFinder.path_hook((Loader, [".py"])))
    sys.path_importer_cache.clear()
    """


def test_lines_that_cannot_be_measured_are_said_to_be_so(repo):
    head = {"shop/paging.py": SHOP["shop/paging.py"] + "def unused():\n    return 1\n"}
    report = repo.change({**BASE, "shop/__init__.py": HOOK}, head).facts()
    assert "1 more, in shop/paging.py, could not be measured" in check(report, "integrity").summary
