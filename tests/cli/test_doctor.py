import json
import os
import pty
import subprocess
import tomllib

from support.repo import REVIEW, SHOP, only

NEEDS = """\
    import os

    def test_needs():
        assert os.environ["SHOP_URL"] and os.environ["SHOP_USER"]
        assert open(".env").read() == "RATE=2\\n"
    """
PROJECT = {**SHOP, **only("tests"), ".gitignore": ".env\n", "tests/test_needs.py": NEEDS}


def prepare(repo, monkeypatch):
    monkeypatch.setenv("SHOP_URL", "the-value-of-the-url")
    monkeypatch.setenv("SHOP_USER", "me")
    repo.change(PROJECT, {"notes.txt": "x"})
    return repo.write({".env": "RATE=2\nexport OPENAI_API_KEY=dummy\n"})


def test_it_grants_only_when_allowed_and_prints_the_same_as_a_policy(repo, monkeypatch, tmp_path):
    first = prepare(repo, monkeypatch).run("doctor")
    assert first.exit_code == 3
    assert "asked for  the variable SHOP_URL" in first.stdout
    assert repo.facts().verdict == "incomplete"

    allowed = repo.run("doctor", "--allow", "--format", "json")
    found = json.loads(allowed.stdout)
    assert (allowed.exit_code, found["projects"][0]["suite"]) == (0, "2 passed")
    assert "the-value-of-the-url" not in allowed.stdout
    assert repo.facts().verdict == "needs-human"
    assert repo.git("status", "--porcelain") == ""

    assert tomllib.loads(found["policy"]) == {
        "tests": {"env": ["SHOP_URL", "SHOP_USER"]},
        "sandbox": {"mounts": [".env"]},
    }
    os.unlink(found["grants_file"])
    (tmp_path / "team.toml").write_text(found["policy"])
    assert repo.facts(policy=tmp_path / "team.toml", only=["tests"]).verdict == "needs-human"


def test_at_a_terminal_it_asks_about_each(repo, monkeypatch):
    prepare(repo, monkeypatch)
    ours, theirs = pty.openpty()
    os.write(ours, b"y\nn\n")
    command = [REVIEW, "doctor", "--format", "json"]
    done = subprocess.run(command, cwd=repo.path, stdin=theirs, capture_output=True, timeout=200)
    os.close(ours)
    os.close(theirs)
    assert b"The tests ask for the variable SHOP_USER. Let every change" in done.stderr
    assert (done.returncode, json.loads(done.stdout)["granted_variables"]) == (0, ["SHOP_URL"])
    assert json.loads(done.stdout)["declined"] == ["SHOP_USER"]


def test_a_models_key_is_never_granted_under_any_name(repo, monkeypatch):
    for name in ("OPENAI_API_KEY", "SHOP_KEY"):
        monkeypatch.setenv(name, "a-dummy-key-of-some-length")
    test = (
        "import os\ndef test_x():\n    assert os.getenv('OPENAI_API_KEY') or os.getenv('SHOP_KEY')"
    )
    repo.change({**SHOP, "tests/test_key.py": test}, {"notes.txt": "x"})
    result = repo.run("doctor", "--allow", "--format", "json")
    assert (result.exit_code, json.loads(result.stdout)["granted_variables"]) == (3, [])
    assert repo.run("doctor", "--grant", "SHOP_KEY").exit_code == 2


def test_it_grants_nothing_that_only_the_change_asks_for(repo, monkeypatch):
    monkeypatch.setenv("SHOP_URL", "x")
    repo.change(SHOP, {"tests/test_needs.py": NEEDS})
    assert repo.json("doctor", "--allow")["granted_variables"] == []
