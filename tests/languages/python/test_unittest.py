import shlex
import subprocess
import sys

import pytest
from support.environments import make_environment
from support.repo import PAGING, check, only, rules

from reviewer.session import open_session
from reviewer.testing import RunOptions, TestId

RUNNER = 'tests.runner = "unittest"\n'
CASE = """\
import unittest

from shop.paging import pages


class Pages(unittest.TestCase):
    def test_full(self):
        self.assertEqual(pages(20, 10), 2)
"""
LAST_PAGE = "\n    def test_last(self):\n        self.assertEqual(pages(21, 10), 3)\n"
SHOP = {"shop/__init__.py": "", "shop/paging.py": PAGING, "tests/test_paging.py": CASE + LAST_PAGE}
FLOORED = {"shop/paging.py": "def pages(total, size):\n    return total // size\n"}
EVERY_OUTCOME = {
    "tests/__init__.py": "",
    "tests/broken/__init__.py": "raise KeyError('package')",
    "tests/broken/test_inside.py": "",
    "tests/test_absent.py": "import absent",
    "tests/test_optional.py": "import unittest\nraise unittest.SkipTest('no driver')",
    "tests/test_a_module.py": """\
        import unittest
        def tearDownModule(): raise OSError
        class A(unittest.TestCase):
            def test_it(self): pass
        """,
    "tests/test_b_module.py": """\
        import unittest
        def setUpModule(): raise OSError
        class B(unittest.TestCase):
            def test_it(self): pass
        """,
    "tests/test_doc.py": '''\
        """
        >>> 1
        2
        """
        import doctest
        def load_tests(loader, tests, pattern): return doctest.DocTestSuite(__name__)
        ''',
    "tests/test_kinds.py": """\
        import unittest
        class Kinds(unittest.TestCase):
            def test_passes(self): pass
            def test_fails(self): self.assertEqual(1, 2)
            def test_skips(self): self.skipTest("later")
            @unittest.expectedFailure
            def test_expected(self): self.fail()
            @unittest.expectedFailure
            def test_unexpected(self): pass
            def test_subtests(self):
                for n in range(3):
                    with self.subTest(n=n): self.assertEqual(n, 0)
            def test_skips_a_subtest(self):
                for n in range(2):
                    with self.subTest(n=n): n or self.skipTest("zero")
            def test_runs_a_suite_itself(self):
                unittest.TestSuite([Kinds("test_fails")]).run(unittest.TestResult())
        class ClassSetUp(unittest.TestCase):
            @classmethod
            def setUpClass(cls): raise OSError
            def test_one(self): pass
            def test_two(self): pass
        class ClassTearDown(unittest.TestCase):
            @classmethod
            def tearDownClass(cls): raise OSError
            def test_it(self): pass
        class SetUp(unittest.TestCase):
            def setUp(self): raise OSError
            def test_it(self): pass
        @unittest.skip("off")
        class Skipped(unittest.TestCase):
            def test_it(self): pass
        class Waits(unittest.IsolatedAsyncioTestCase):
            async def test_it(self): self.fail()
        """,
}


def run(repo, **options):
    with open_session(repo.path) as session:
        return session.root.tests.run(session.change.head, **options)


def test_every_kind_of_outcome(repo):
    repo.commit({**only(extra=RUNNER), **EVERY_OUTCOME})
    done = run(repo)
    assert (done.problem, done.exit) == (None, "failed")
    outcomes = {t.removeprefix("tests/"): (r.outcome, r.phase) for t, r in done.results.items()}
    assert outcomes == {
        "broken/test_inside.py": ("failed", "collect"),
        "test_absent.py": ("failed", "collect"),
        "test_optional.py": ("skipped", "collect"),
        "test_a_module.py::A::test_it": ("failed", "teardown"),
        "test_b_module.py::B::test_it": ("failed", "setup"),
        "test_doc.py::tests.test_doc": ("failed", "call"),
        "test_kinds.py::Kinds::test_passes": ("passed", "call"),
        "test_kinds.py::Kinds::test_fails": ("failed", "call"),
        "test_kinds.py::Kinds::test_skips": ("skipped", "call"),
        "test_kinds.py::Kinds::test_expected": ("xfailed", "call"),
        "test_kinds.py::Kinds::test_unexpected": ("failed", "call"),
        "test_kinds.py::Kinds::test_subtests": ("failed", "call"),
        "test_kinds.py::Kinds::test_skips_a_subtest": ("passed", "call"),
        "test_kinds.py::Kinds::test_runs_a_suite_itself": ("passed", "call"),
        "test_kinds.py::ClassSetUp::test_one": ("failed", "setup"),
        "test_kinds.py::ClassSetUp::test_two": ("failed", "setup"),
        "test_kinds.py::ClassTearDown::test_it": ("failed", "teardown"),
        "test_kinds.py::SetUp::test_it": ("failed", "setup"),
        "test_kinds.py::Skipped::test_it": ("skipped", "call"),
        "test_kinds.py::Waits::test_it": ("failed", "call"),
    }
    absent = done.results["tests/test_absent.py"]
    assert (absent.raised[0], absent.frames) == ("ModuleNotFoundError", ((absent.path, 1),))
    subtests = done.results["tests/test_kinds.py::Kinds::test_subtests"]
    assert subtests.headline == "AssertionError: 1 != 0, in 2 subtests: (n=1), (n=2)"


def test_selection_and_shards(repo):
    repo.commit({**only(extra=RUNNER), **EVERY_OUTCOME})
    path = "tests/test_kinds.py"
    one, group = TestId(path, "Kinds", "test_passes"), TestId(path, "ClassSetUp")
    selected = run(repo, select=[one, group, TestId("tests/test_absent.py")])
    assert set(selected.results) == {
        one,
        f"{group}::test_one",
        f"{group}::test_two",
        "tests/test_absent.py",
    }
    first, second = (run(repo, options=RunOptions(shard=(n, 2))) for n in (1, 2))
    assert not set(first.collected) & set(second.collected)
    assert len(first.collected) + len(second.collected) == first.offered == 17


def test_order_and_stopping_at_the_first_failure(repo):
    repo.commit({**SHOP, **FLOORED, **only(extra=RUNNER), "tests/test_a.py": CASE})
    first = TestId("tests/test_paging.py", "Pages", "test_last")
    done = run(repo, options=RunOptions(order=(first,), stop_at_failure=True))
    assert list(done.results) == list(done.failed) == [first]


def test_plain_folders_with_modules_of_one_name(repo):
    failing = CASE.replace(", 2)", ", 9)")
    files = {"tests/unit/test_paging.py": CASE, "tests/slow/test_paging.py": failing}
    repo.commit({**SHOP, **only(extra=RUNNER), **files, "examples/test_demo.py": failing})
    done = run(repo)
    assert (len(done.passed), done.problem) == (3, None)
    assert list(done.failed) == ["tests/slow/test_paging.py::Pages::test_full"]


def test_a_test_that_ends_the_process_leaves_the_run_incomplete(repo):
    exits = CASE.replace("self.assertEqual(pages(20, 10), 2)", "__import__('os')._exit(0)")
    repo.commit({**SHOP, **only(extra=RUNNER), "tests/test_paging.py": exits})
    assert "Pages::test_full" in run(repo).problem


@pytest.mark.parametrize("package", [{}, {"tests/__init__.py": ""}], ids=["folder", "package"])
def test_rerun_command_runs_that_test(repo, package):
    repo.commit({**SHOP, **FLOORED, **package, **only(extra=RUNNER)})
    with open_session(repo.path) as session:
        test = TestId("tests/test_paging.py", "Pages", "test_last")
        words = session.root.tests.runner.rerun_command([test])
    done = subprocess.run(
        [*words[:2], sys.executable, *words[3:]], cwd=repo.path, capture_output=True, text=True
    )
    assert "Ran 1 test" in done.stderr, shlex.join(words)
    assert "2 != 3" in done.stderr


def test_a_project_without_pytest_gets_attribution(repo, tmp_path):
    python = make_environment(tmp_path / "env", with_pytest=False)
    old = {"tests/test_old.py": CASE.replace(", 2)", ", 9)")}
    report = repo.change({**SHOP, **old, **only("tests")}, FLOORED).facts(python=python)
    assert [(f.rule, f.path, f.line) for f in report.findings] == [
        ("failing-test", "tests/test_paging.py", 11)
    ]
    assert check(report, "tests").old == 1
    assert check(report, "tests").summary.startswith("unittest: ")


def test_deleting_the_failing_test_blocks(repo, tmp_path):
    python = make_environment(tmp_path / "env", with_pytest=False)
    head = {**FLOORED, "tests/test_paging.py": CASE}
    report = repo.change({**SHOP, **only("tests", "integrity")}, head).facts(python=python)
    assert (report.verdict, rules(report, "tests")) == ("blocked", [])


@pytest.mark.parametrize(
    "test",
    [CASE + LAST_PAGE, "from shop.paging import pages\ndef test_it(): assert pages(21, 10) == 3"],
    ids=["class", "function"],
)
def test_proof(repo, tmp_path, sandbox, test):
    repo.change({**SHOP, **only(extra=RUNNER)}, FLOORED)
    (tmp_path / "proof.py").write_text(test)
    proof = repo.json("prove", tmp_path / "proof.py")
    assert (proof["base"], proof["head"]) == ("pass", "fail")
