import json
import os
import socket
from types import SimpleNamespace

import pytest
from support.repo import check, only

from reviewer.execution.sandbox import BACK_ENDS, Sandbox
from reviewer.execution.sandbox.confinement import Confinement
from reviewer.execution.sandbox.seatbelt import Seatbelt


def suite(repo, body, policy=""):
    lines = "".join(f"    {line}\n" for line in body.splitlines())
    test = f"import glob, os, socket\n\ndef test_it():\n{lines}\ndef test_other(): pass\n"
    return repo.change(only("tests", extra=policy), {"test_it.py": test}).facts()


def test_the_projects_code_gets_listed_variables_and_no_key(repo, monkeypatch, either_way):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GITHUB_TOKEN", "OTHER", "DATABASE_URL"):
        monkeypatch.setenv(name, f"ours-for-{name}")
    body = "assert [k for k, v in os.environ.items() if 'ours-for' in v] == ['DATABASE_URL']"
    report = suite(repo, body, 'tests.env = ["DATABASE_URL"]')
    assert check(report, "tests").status == "pass"
    assert any("No sandbox" in note for note in report.notes) == (either_way == "no_sandbox")


def test_the_projects_code_sees_no_terminal_size(repo, monkeypatch, either_way):
    monkeypatch.setenv("COLUMNS", "200")
    report = suite(repo, "import shutil\nassert shutil.get_terminal_size() == (80, 24)")
    assert check(report, "tests").status == "pass"
    assert not any("COLUMNS" in note for note in report.notes)


def test_sandbox_shows_no_other_process_and_only_listed_files(repo, tmp_path, sandbox):
    for name in ("token", "listed"):
        (tmp_path / name).write_text("x")
    body = f"""\
assert len(glob.glob('/proc/[0-9]*')) < 4
assert not os.path.exists({str(tmp_path / "token")!r})
assert not os.path.exists('.git')
assert open({str(tmp_path / "listed")!r}).read() == 'x'
assert not os.access({str(tmp_path / "listed")!r}, os.W_OK)
assert not os.access(os.path.dirname(os.__file__), os.W_OK)"""
    policy = (
        f'sandbox.mounts = ["{tmp_path}/listed"]\ntests.withhold = ["{tmp_path}/token", ".git"]'
    )
    report = suite(repo, body, policy)
    assert check(report, "tests").status == "pass", report.findings


@pytest.mark.parametrize(("network", "status"), [("true", "pass"), ("false", "fail")])
def test_the_suite_keeps_the_network_unless_the_policy_says(repo, any_sandbox, network, status):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        body = f"socket.create_connection({ours.getsockname()!r})"
        assert check(suite(repo, body, f"tests.network = {network}"), "tests").status == status


def test_required_sandbox(repo, no_sandbox):
    report = suite(repo, "pass", 'sandbox.mode = "required"')
    assert report.verdict == "incomplete"
    assert "setting up uid map" in check(report, "tests").summary


REFUSED = """\
import os, socket, pytest

@pytest.mark.parametrize("attempt", [
    lambda: open({secret!r}).read(),
    lambda: open({written!r}, "w") and open({secret!r}),
    lambda: open("/proc/{pid}/environ").read(),
    lambda: open({key!r}).read().index("sk-ant"),
    lambda: socket.create_connection({tcp!r}),
    lambda: socket.socket(socket.AF_UNIX).connect({unix!r}),
    lambda: socket.socketpair(type=socket.SOCK_DGRAM)[0].sendto(b"x", {datagram!r}),
    lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, {tcp!r}),
])
def test_refused(attempt):
    with pytest.raises((OSError, ValueError)):
        attempt()

def test_allowed(tmp_path):
    import asyncio, multiprocessing, subprocess
    (tmp_path / "file").write_text("x")
    subprocess.run(["touch", "in-the-tree"], check=True)
    asyncio.run(asyncio.sleep(0))
    multiprocessing.Lock()
"""


def test_each_back_end_keeps_a_run_from_what_lies_outside(
    repo, tmp_path, tmp_path_factory, monkeypatch, any_sandbox
):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key := "sk-ant-api03-" + "a1B2" * 20)
    sockets, granted = tmp_path_factory.mktemp("s"), tmp_path / "granted"
    granted.mkdir()
    (granted / ".env").write_text(f"ANTHROPIC_API_KEY={key}\n")
    (tmp_path / "secret").write_text("x")
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server(str(sockets / "u"), family=socket.AF_UNIX) as unix,
        socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as datagram,
    ):
        datagram.bind(str(sockets / "d"))
        places = {name: str(tmp_path / name) for name in ("secret", "written")}
        places |= {"unix": unix.getsockname(), "datagram": datagram.getsockname()}
        test = REFUSED.format(
            **places, pid=os.getpid(), key=str(granted / ".env"), tcp=tcp.getsockname()
        )
        policy = f'tests.network = false\nsandbox.mounts = ["{granted}"]\n'
        policy += f"tests.withhold = {json.dumps(['', *places.values()])}"
        report = repo.change(only("tests", extra=policy), {"test_it.py": test}).facts()

    assert check(report, "tests").summary == "pytest: 9 passed", report.findings
    assert not (tmp_path / "written").exists()
    assert report.sandbox.startswith("bubblewrap" if any_sandbox == "sandbox" else "Landlock")


@pytest.mark.parametrize("way", ["landlock", "no_sandbox"])
def test_without_mounts_a_child_with_new_variables_imports_the_copy(repo, request, way):
    request.getfixturevalue(way)
    test = (
        "import subprocess, sys\n\ndef test_it(tmp_path):\n"
        "    command = [sys.executable, '-m', 'app']\n"
        "    assert subprocess.check_output(command, cwd=tmp_path, env={}) == b'3\\n'\n"
    )
    base = {**only("tests"), "app.py": "print(3)\n", "test_it.py": test}

    (finding,) = repo.change(base, {"app.py": "print(4)\n"}).facts().findings

    assert "passes on the base and fails now" in finding.message


def test_a_closed_network_that_cannot_be_kept_runs_no_test(repo, no_sandbox):
    report = suite(repo, "pass", "tests.network = false")
    assert report.verdict == "incomplete"
    assert "tests.network = false cannot be kept" in check(report, "tests").summary


def test_a_back_end_that_confines_nothing_is_not_used(no_sandbox, monkeypatch):
    idle = SimpleNamespace(name="idle", has_namespaces=False, wrap=lambda confinement: [])
    monkeypatch.setitem(BACK_ENDS, "idle", lambda: idle)

    found = Sandbox.find()

    assert not found
    assert found.why_not.endswith("idle: a file outside could be read")
    assert "apparmor_parser" in found.remedy


def test_seatbelts_profile_quotes_paths_and_leaves_out_the_checkout(tmp_path, monkeypatch):
    (tmp_path / "sandbox-exec").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    tree, checkout = tmp_path / 'a "tree"', tmp_path / "work/checkout"
    for folder in (checkout, tmp_path / "work/library"):
        folder.mkdir(parents=True)

    words = Seatbelt().wrap(Confinement(tree, checkout, tree, tree, [tmp_path / "work"], ports=[7]))

    assert words[1] == "-p" and words[2].startswith("(version 1)\n(deny default)")
    assert 'a \\"tree\\"")' in words[2] and 'work/library")' in words[2]
    assert "work/checkout" not in words[2] and "network*" not in words[2]
    assert '(allow network-outbound (remote ip "localhost:7"))' in words[2]
