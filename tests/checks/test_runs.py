"""How runs share the machine: one at a time, short deadlines, and `--fail-fast`."""

import socket
import threading
from contextlib import nullcontext
from xmlrpc.server import SimpleXMLRPCServer

import pytest
from support.repo import SHOP, check, only, rules

from reviewer.checks.tests import nearest
from reviewer.session import open_session
from reviewer.testing import TestId, matrix
from reviewer.util.parallel import each

BROKEN = {"shop/paging.py": "def pages(total, size):\n    return 7\n"}
FAR = {"tests/test_a_far.py": "def test_far():\n    pass\n"}


def test_runs_that_use_a_service_never_overlap(repo, either_way):
    calls = []
    with SimpleXMLRPCServer(("127.0.0.1", 0), logRequests=False, allow_none=True) as server:
        server.register_function(calls.append, "note")
        threading.Thread(target=server.serve_forever, daemon=True).start()
        test = f"""\
            import time, xmlrpc.client

            def test_db():
                db = xmlrpc.client.ServerProxy("http://127.0.0.1:{server.server_address[1]}")
                db.note("start")
                time.sleep(0.5)
                db.note("end")
            """
        repo.change({**SHOP, "tests/test_db.py": test}, BROKEN)
        with open_session(repo.path) as session:
            change, tests = session.change, session.root.tests
            each(lambda run: run(), [tests.suite, tests.base_suite])
            sides = [change.head, change.base]
            runs = each(lambda side: tests.run(side, select=[TestId("tests/test_db.py")]), sides)
        server.shutdown()
    assert calls == ["start", "end"] * 4
    assert all(run.passed for run in runs)


def test_a_hang_on_the_base_ends_early_and_hides_no_other_result(repo, monkeypatch):
    monkeypatch.setattr(matrix, "LEAST_PATIENCE", 3)
    test = "import time, shop\ndef test_waits():\n    time.sleep(shop.WAIT)\n"
    red = "def test_red():\n    assert 1 + 1 == 3\n"
    files = {"tests/test_a.py": test, "tests/test_b.py": red, "shop/__init__.py": "WAIT = 800"}
    report = repo.change(
        {**SHOP, **only("tests"), **files}, {"shop/__init__.py": "WAIT = 0"}
    ).facts()
    assert (report.verdict, check(report, "tests").old) == ("needs-human", 1)


def test_fail_fast_stops_at_the_nearest_failure_and_lists_what_did_not_run(
    repo, tmp_path, no_sandbox
):
    far = f"def test_far():\n    open({str(tmp_path / 'ran')!r}, 'w')\n"
    repo.change({**SHOP, **only("tests", "integrity"), "tests/test_a_far.py": far}, BROKEN)
    report = repo.facts(fail_fast=True)
    assert (report.verdict, rules(report)) == ("blocked", ["failing-test"])
    assert [c.name for c in report.checks if c.cut_short] == ["tests", "integrity"]
    assert not (tmp_path / "ran").exists()
    assert report.replace(findings=[]).verdict == "incomplete"


@pytest.mark.parametrize(
    ("base", "policy"),
    [
        ({"tests/test_paging.py": "def test_red():\n    assert not 'paging'"}, ""),
        ({}, 'block.never = ["tests"]'),
    ],
    ids=["old failure", "does not block"],
)
def test_fail_fast_exits_0_only_after_the_whole_suite(repo, base, policy):
    repo.change({**SHOP, **FAR, **only("tests", extra=policy), **base}, BROKEN)
    report = repo.facts(fail_fast=True)
    assert report.verdict == "needs-human"
    assert check(report, "tests").summary.startswith("pytest: 1 passed")


def test_fail_fast_still_finds_a_failure_far_from_the_change(repo):
    far = {"tests/test_a_far.py": "def test_far():\n    assert open('data.txt').read() == '1'\n"}
    repo.change({**SHOP, **only("tests"), **far, "data.txt": "1"}, {"data.txt": "2"})
    assert repo.facts(fail_fast=True).verdict == "blocked"


@pytest.fixture
def long_suite(monkeypatch):
    """Any suite is long enough for `--fail-fast` to run the nearest tests first."""
    monkeypatch.setattr(nearest, "_LEAST_SECONDS", 0)
    monkeypatch.setattr(nearest, "_SHARE_OF_SUITE", 1000)


IN_ORDER = """\
import unittest
from shop import paging

class Paging(unittest.TestCase):
    def test_a(self):
        paging.pages(0, 1)
    def test_b(self):
        self.assertEqual(paging.pages(20, 10), 2)
"""
FAILS_ONLY_AFTER_ANOTHER = """\
calls = []
def pages(total, size):
    calls.append(total)
    return len(calls) + 1
"""


@pytest.mark.parametrize("runner", ["pytest", "unittest"])
def test_fail_fast_confirms_a_failure_with_that_test_alone(repo, long_suite, runner):
    policy = only("tests", extra=f"tests.runner = '{runner}'")
    tests = {"tests/__init__.py": "", "tests/test_paging.py": IN_ORDER}
    repo.change({**SHOP, **policy, **tests}, {"notes.txt": ""}).facts()

    report = repo.write(BROKEN).facts(fail_fast=True)
    assert (report.verdict, check(report, "tests").cut_short) == ("blocked", True)

    repo.write(SHOP | tests).facts()
    # This failure does not repeat alone, so the whole suite has to decide.
    report = repo.write({"shop/paging.py": FAILS_ONLY_AFTER_ANOTHER}).facts(fail_fast=True)
    assert (report.verdict, check(report, "tests").cut_short) == ("blocked", False)


def test_progress_counts_tests(repo):
    seen = []
    slow = "import time\ndef test_slow():\n    time.sleep(0.5)\n"
    repo.change({**SHOP, **only("tests")}, {"tests/test_slow.py": slow})
    repo.facts(progress=lambda label: nullcontext(lambda *counts: seen.append(counts)))
    assert (1, 2) in seen


@pytest.mark.parametrize("failed_last_time", [False, True])
def test_fail_fast_does_not_block_a_new_test_that_relies_on_an_earlier_one(
    repo, long_suite, failed_last_time
):
    path, old = "tests/test_rows.py", "rows = []\ndef test_insert():\n    rows.append(1)\n"
    new = old + "def test_count():\n    assert len(rows) == {}\n"
    repo.change({**SHOP, **only("tests"), path: old}, {path: new.format(2)})
    if failed_last_time:
        assert repo.facts().verdict == "blocked"
    assert repo.write({path: new.format(1)}).facts(fail_fast=True).verdict == "needs-human"


@pytest.mark.parametrize("how", ["{}", "subprocess.run([sys.executable, '-c', {!r}], check=True)"])
def test_a_base_test_that_needs_a_service_is_not_judged_without_it(repo, sandbox, how):
    with socket.create_server(("127.0.0.1", 0)) as service:
        connect = f"import socket; socket.create_connection({service.getsockname()!r})"
        test = f"import subprocess, sys\ndef test_db():\n    {how.format(connect)}\n"
        path = "tests/test_db.py"
        repo.change({**SHOP, **only("tests", "integrity"), path: test}, {path: test + "# tidy\n"})
        report = repo.facts()
    assert (report.verdict, report.findings) == ("needs-human", ())
