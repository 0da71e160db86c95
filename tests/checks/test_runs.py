"""How runs share the machine: one at a time, short deadlines, and `--fail-fast`."""

import tempfile
import threading
from contextlib import nullcontext
from xmlrpc.server import SimpleXMLRPCServer

import psutil
import pytest
from support.repo import SHOP, check, only, rules

from reviewer.checks.tests import nearest
from reviewer.runners import matrix, schedule
from reviewer.runners.launcher import Launcher
from reviewer.session import open_session
from reviewer.util.parallel import each, start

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
            runs = each(lambda side: tests.run(side, select=["tests/test_db.py"]), sides)
        server.shutdown()
    assert calls == ["start", "end"] * 4
    assert all(run.passed for run in runs)


def test_a_hang_on_the_base_ends_early_and_hides_no_other_result(repo, monkeypatch):
    monkeypatch.setattr(
        schedule.Profile, "patience", lambda self, known_test: 3 if known_test else 300
    )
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


@pytest.fixture
def launches(monkeypatch, sandbox, long_suite):
    """Any suite counts as slow to start. Lists whether each run was a standby."""
    monkeypatch.setattr(matrix, "_SLOW_START_SECONDS", 0)
    run, seen = Launcher.run, []

    def noting(self, runner, snapshot, select, options, **more):
        seen.append(options.waits_for_choice)
        return run(self, runner, snapshot, select, options, **more)

    monkeypatch.setattr(Launcher, "run", noting)
    return seen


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
def test_standby_runs_confirm_a_failure_with_that_test_alone(repo, launches, runner):
    policy = only("tests", extra=f"tests.runner = '{runner}'")
    tests = {"tests/__init__.py": "", "tests/test_paging.py": IN_ORDER}
    repo.change({**SHOP, **policy, **tests}, {"notes.txt": ""}).facts()

    launches.clear()
    report = repo.write(BROKEN).facts(fail_fast=True)
    assert (report.verdict, check(report, "tests").cut_short) == ("blocked", True)
    assert sorted(launches) == [False, True, True]

    launches.clear()
    assert repo.write({"notes.txt": "2"}).facts(fail_fast=True).verdict == "blocked"
    assert sorted(launches) == [False, True]  # the base's result is known by now

    repo.write(SHOP | tests).facts()
    # This failure does not repeat alone, so the whole suite has to decide.
    report = repo.write({"shop/paging.py": FAILS_ONLY_AFTER_ANOTHER}).facts(fail_fast=True)
    assert (report.verdict, check(report, "tests").cut_short) == ("blocked", False)


def test_standby_runs_that_are_not_needed_leave_nothing_behind(
    repo, launches, tmp_path_factory, monkeypatch
):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch := tmp_path_factory.mktemp("scratch")))
    repo.change({**SHOP, **FAR, **only("tests")}, {"notes.txt": ""}).facts()
    report = repo.write({"shop/paging.py": SHOP["shop/paging.py"] + "\n"}).facts(fail_fast=True)
    assert (check(report, "tests").summary, launches.count(True)) == ("pytest: 2 passed", 2)
    assert not list(scratch.iterdir())
    assert not [child for child in psutil.Process().children() if child.name() == "bwrap"]


def test_the_base_runs_beside_the_suite_if_it_had_old_failures_last_time(
    repo, sandbox, monkeypatch
):
    red = {"tests/test_red.py": "def test_red():\n    assert 1 + 1 == 3\n"}
    repo.change({**SHOP, **red, **only("tests")}, {"notes.txt": ""}).facts()
    run, both, whole = Launcher.run, threading.Barrier(2, timeout=60), []

    def meeting(self, runner, snapshot, select, options, **more):
        if select is None:
            whole.append(both.wait())
        return run(self, runner, snapshot, select, options, **more)

    monkeypatch.setattr(Launcher, "run", meeting)
    report = repo.write({"notes.txt": "more"}).facts()
    assert (report.verdict, check(report, "tests").old, len(whole)) == ("needs-human", 1, 2)


def test_progress_counts_tests(repo):
    seen = []
    slow = "import time\ndef test_slow():\n    time.sleep(0.5)\n"
    repo.change({**SHOP, **only("tests")}, {"tests/test_slow.py": slow})
    repo.facts(progress=lambda label: nullcontext(lambda *counts: seen.append(counts)))
    assert (1, 2) in seen


ATTEMPTS = {
    "nothing": "pass",
    "loopback": "child('import socket; socket.socket().connect_ex((\"127.0.0.1\", 9))')",
    "datagram": 'child(\'import socket; socket.socket(type=2).sendto(b"", ("127.0.0.1", 9))\')',
}


def with_a_child(attempt, then=""):
    return f"""\
        import subprocess, sys

        def child(code):
            subprocess.run([sys.executable, "-c", code], check=True)

        def test_it():
            {ATTEMPTS[attempt]}
            {then}
        """


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_a_run_goes_out_of_turn_only_if_no_process_asks_for_the_network(repo, sandbox, attempt):
    repo.change({**SHOP, "tests/test_net.py": with_a_child(attempt)}, {"notes.txt": ""})
    with open_session(repo.path) as session:
        tests, started = session.root.tests, threading.Semaphore(0)
        tests.on_start = started.release
        with schedule.exclusive(session.root.host, session.change.head.repository, 60):
            result = start(lambda: tests.run(session.change.base, select=["tests/test_net.py"]))
            assert started.acquire(timeout=120)
            if attempt == "nothing":
                assert result.result(timeout=120).passed
        assert result.result(timeout=120).passed
        was_repeated = started.acquire(blocking=False)
    assert was_repeated == (attempt != "nothing")


def test_a_small_run_goes_out_of_turn_although_the_whole_suite_needs_the_network(repo, sandbox):
    test = "import socket\ndef test_it():\n    socket.socket().connect_ex(('127.0.0.1', 9))\n"
    repo.change({**SHOP, **FAR, "tests/test_net.py": test}, {"notes.txt": ""})
    with open_session(repo.path) as session:
        tests, started = session.root.tests, threading.Semaphore(0)
        tests.on_start = started.release
        with schedule.exclusive(session.root.host, session.change.head.repository, 60):
            whole = start(tests.base_suite)
            assert started.acquire(timeout=120)
        assert whole.result(timeout=120).uses_services
        with schedule.exclusive(session.root.host, session.change.head.repository, 60):
            small = start(lambda: tests.run(session.change.base, select=FAR))
            assert small.result(timeout=60).passed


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


@pytest.mark.parametrize("attempt", ATTEMPTS)
def test_a_failing_run_is_repeated_only_if_a_child_asked_for_the_network(
    repo, sandbox, monkeypatch, attempt
):
    test = with_a_child(attempt, then="child('exit(1)')")
    repo.change({**SHOP, "tests/test_red.py": test}, {"notes.txt": ""})
    run, networks = Launcher.run, []

    def noting(self, *arguments, **more):
        networks.append(more["network"])
        return run(self, *arguments, **more)

    with open_session(repo.path) as session:
        session.root.tests.suite()
        monkeypatch.setattr(Launcher, "run", noting)
        assert session.root.tests.base_suite().failed
    assert networks == ([False] if attempt == "nothing" else [False, True])
