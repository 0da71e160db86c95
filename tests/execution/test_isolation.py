import socket

import pytest
from support.repo import check, only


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
def test_the_suite_keeps_the_network_unless_the_policy_says(repo, sandbox, network, status):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        body = f"socket.create_connection({ours.getsockname()!r})"
        assert check(suite(repo, body, f"tests.network = {network}"), "tests").status == status


def test_required_sandbox(repo, no_sandbox):
    report = suite(repo, "pass", 'sandbox.mode = "required"')
    assert report.verdict == "incomplete"
    assert "setting up uid map" in check(report, "tests").summary
