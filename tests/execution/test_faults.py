"""No fault leaves a process or a changed repository, spoils the next run, or reads as clean."""

import errno
import os
import signal
import subprocess
import time
import uuid
from pathlib import Path

import psutil
import pytest
from support.models import Stall
from support.repo import REVIEW, SHOP, check, only

from reviewer.findings import Detail
from reviewer.util.cache import Cache, cache_home, prune_cache
from reviewer.util.parallel import each

BROKEN = {"shop/paging.py": "def pages(total, size):\n    return 7\n"}


def running(mark):
    return [p for p in psutil.process_iter(["cmdline"]) if mark in (p.info["cmdline"] or ())]


def eventually(condition):
    deadline = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def hanging(mark, detached):
    return f"""\
        import subprocess, sys, time

        def test_hangs():
            child = [sys.executable, "-c", "import time; time.sleep(200)", "{mark}"]
            subprocess.Popen(child, start_new_session={detached})
            time.sleep(200)
        """


def test_deadline_ends_a_test_and_its_detached_children(repo, either_way):
    mark = uuid.uuid4().hex
    repo.change(only("tests", extra="limits.check_seconds = 3"), {"test_x.py": hanging(mark, True)})
    report = repo.facts()
    assert report.verdict == "incomplete"
    assert "did not finish in 3 s" in check(report, "tests").summary
    eventually(lambda: not running(mark))


@pytest.mark.parametrize("options", ["[]", '["-s"]'])
def test_endless_output(repo, options):
    policy = f"limits.check_seconds = 3\nlimits.written_file_mb = 4\ntests.args = {options}"
    test = "def test_x():\n    while True:\n        print('x' * 9999)\n"
    report = repo.change(only("tests", extra=policy), {"test_x.py": test}).facts()
    assert report.verdict != "needs-human"
    assert len(report.model_dump_json()) < 65_000


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("stage", ["tests", "model"])
def test_interrupted_review(repo, tmp_path, monkeypatch, server, either_way, stage, how):
    mark, temporary = uuid.uuid4().hex, tmp_path / "temporary"
    temporary.mkdir()
    server.on("Objections", Stall())
    repo.change(only(stage), {"test_x.py": hanging(mark, False)}).write({"dirty.txt": "x"})
    before = repo.git("status", "--porcelain"), (repo.path / ".git/index").read_bytes()
    options = {"cwd": repo.path, "env": {**os.environ, "TMPDIR": str(temporary)}}
    command = [REVIEW, "--model", "openai:m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as review:
        try:
            eventually(lambda: running(mark) or server.requests)
            children = psutil.Process(review.pid).children(recursive=True)
            review.send_signal(how)
            assert review.communicate(timeout=90)[0] == b""
        finally:
            review.kill()
    assert review.returncode == (130 if how == signal.SIGINT else -how)
    eventually(lambda: not any(map(is_alive, children)))
    assert (repo.git("status", "--porcelain"), (repo.path / ".git/index").read_bytes()) == before
    subprocess.run([REVIEW, "--only", "lint"], check=True, timeout=90, **options)
    assert not list(temporary.iterdir())


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("size", ["16k", "80k", "400k"])
def test_full_disk(repo, tmp_path, sandbox, size):
    repo.change({**SHOP, **only("tests"), "data": os.urandom(60_000)}, BROKEN)
    (small := tmp_path / "small").mkdir()
    mount = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--size",
        str(int(size[:-1]) * 1024),
        "--tmpfs",
        small,
    ]
    env = {**os.environ, "TMPDIR": str(small), "DEMUR_CACHE_DIR": str(small / "cache")}
    done = subprocess.run(
        [*mount, REVIEW, "--no-model"], cwd=repo.path, env=env, capture_output=True, check=False
    )
    assert done.returncode in (1, 3)
    assert b"a bug in Demur" not in done.stdout + done.stderr


def test_cache_on_a_full_disk_changes_nothing(repo, monkeypatch):
    def full(draft, target):
        if target.is_relative_to(cache_home()):
            raise OSError(errno.ENOSPC, "No space left on device")
        return draft.rename(target)

    monkeypatch.setattr(Path, "replace", full)
    assert repo.change({**SHOP, **only("tests")}, BROKEN).facts().verdict == "blocked"
    assert not list(cache_home().rglob("*.part"))


def test_results_are_cached_marked_and_safe_from_damage(repo):
    repo.change({**SHOP, **only("tests", "lint")}, {"a.py": "print(undefined)\n"})
    assert not check(repo.facts(), "tests").cached
    assert check(repo.facts(), "tests").cached
    assert not check(repo.facts(use_cache=False), "tests").cached
    for file in filter(Path.is_file, cache_home().rglob("*")):
        file.write_bytes(
            file.read_bytes().replace(b'"blocking":true', b'"blocking":false')[:-1] + b"}"
        )
    report = repo.facts()
    assert (report.verdict, check(report, "lint").cached) == ("blocked", False)


def test_an_error_is_not_cached_and_a_variable_is_part_of_the_key(repo, monkeypatch):
    test = "import os\ndef test_x():\n    assert os.environ['MODE'] == 'on'\n"
    repo.change({**only("tests", extra='tests.env = ["MODE"]'), "test_x.py": test}, {"a": ""})
    assert [check(repo.facts(), "tests").cached for _ in range(2)] == [False, False]
    monkeypatch.setenv("MODE", "on")
    assert repo.facts().verdict == "needs-human"
    monkeypatch.setenv("MODE", "off")
    assert repo.facts().verdict == "incomplete"


def test_two_reviews_at_once(repo):
    repo.change({**SHOP, **only("tests", "lint")}, BROKEN)
    first, second = each(lambda _: repo.facts(), range(2))
    assert first.findings == second.findings != ()


def test_cache_is_bounded_and_drops_the_oldest(monkeypatch):
    monkeypatch.setenv("DEMUR_CACHE_MB", "1")
    cache = Cache()
    for key in range(5):
        cache.put(key, Detail(label="", text="x" * 400_000))
        for file in cache_home().glob("results/*"):
            os.utime(file, (0, file.stat().st_mtime - 10))
    prune_cache()
    assert [key for key in range(5) if cache.get(key, Detail)] == [3, 4]
