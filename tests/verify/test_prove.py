"""`review prove`, and the confinement of a model's tests."""

import socket

import pytest
from support.claims import FAILS, IMPORT, regression


@pytest.fixture
def prove(repo, tmp_path):
    def run(test, *options):
        (tmp_path / "proof.py").write_text(test)
        return repo.run("prove", tmp_path / "proof.py", *options)

    return run


def test_reports_each_side(repo, prove, sandbox):
    regression(repo)
    result = prove(FAILS)
    assert result.exit_code == 0
    assert "base: PASS" in result.stdout
    assert "head: FAIL" in result.stdout


def test_a_test_that_cannot_load_exits_3(repo, prove, sandbox):
    regression(repo)
    assert prove("import nothing_like_it").exit_code == 3


def test_nothing_runs_without_a_sandbox(repo, prove, no_sandbox):
    regression(repo)
    result = prove(FAILS)
    assert (result.exit_code, "no sandbox" in result.stdout) == (3, True)


def test_the_changes_conftest_cannot_rig_a_proof(repo, prove, sandbox):
    rig = "import shop.paging\nshop.paging.pages = lambda *args: 3\n"
    regression(repo, head={"conftest.py": rig})
    assert "head: FAIL" in prove(FAILS).stdout


def test_confinement(repo, prove, sandbox, tmp_path, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "private")
    regression(repo, "tests.env = ['DATABASE_URL']\nlimits.proof_memory_mb = 500")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        test = f"""import os, socket, sys, pytest
def test_confined():
    assert "DATABASE_URL" not in os.environ
    with pytest.raises(OSError):
        socket.create_connection({listener.getsockname()}, 2)
    with pytest.raises(OSError):
        open(sys.prefix + "/written", "w")
    with pytest.raises(MemoryError):
        bytearray(2**30)
    open({str(repo.path / "written")!r}, "w").close()
"""
        assert prove(test).stdout.count(": PASS") == 2
    assert not (repo.path / "written").exists()


def test_a_hang_is_a_failure_of_that_side(repo, prove, sandbox):
    spin = {"shop/paging.py": "def pages(total, size):\n    while True:\n        total += 1\n"}
    regression(repo, "limits.proof_seconds = 12", head=spin)
    result = prove(f"{IMPORT}def test_x():\n    pages(1, 1)\n")
    assert "regression: TimeoutError" in result.stdout
