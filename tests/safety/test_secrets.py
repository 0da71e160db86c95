"""No key reaches the project's code, and nothing that was granted leaves in a report or prompt."""

import json

import pytest
from support.claims import MODEL, objections
from support.repo import SHOP, check, only

from reviewer.execution import mounts
from reviewer.state import grants
from reviewer.util.masking import secrets_in_file

KEY, OTHER_KEY = "dummy-model-key-0123456789", "another-dummy-key-9876543210"
FILES = {
    ".env": f"RATE=2\nLLM_KEY={KEY}\nexport OPENAI_API_KEY={OTHER_KEY}\n".encode(),
    "secrets.json": json.dumps({"RATE": 2, "anthropic_api_key": OTHER_KEY}).encode(),
    "wide.txt": f"RATE=2\nLLM={KEY}\n".encode("utf-16"),
}
READS = """\
    import json, os
    def test_files():
        for name in {names}:
            text = open(os.path.expanduser({folder!r} + name), "rb").read().replace(b"\\0", b"")
            assert b"RATE" in text and b"dummy" not in text, name
        json.load(open(os.path.expanduser({folder!r} + "secrets.json")))
    """


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    (tmp_path / "home/.ssh").mkdir(parents=True)
    (tmp_path / "home/.ssh/id").write_text("private")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    return tmp_path / "home"


def suite_result(repo, test, policy=""):
    repo.change({**only("tests", extra=policy), ".gitignore": "local\n"}, {"test_it.py": test})
    return check(repo.facts(), "tests")


@pytest.mark.parametrize("place", ["copied", "too large to copy", "home", "outside"])
def test_a_key_in_a_granted_file_is_left_out(repo, home, monkeypatch, either_way, place):
    if place == "outside" and either_way == "no_sandbox":
        pytest.skip("without a sandbox, the tests can read any absolute path")
    monkeypatch.setattr(mounts, "_COPIED_FILES", 2 if place == "too large to copy" else 2000)
    name = {"home": "~/local", "outside": str(home.parent / "local")}.get(place, "local")
    folder = repo.path / name.replace("~", str(home))
    repo.write({folder / file: data for file, data in FILES.items()})
    test = READS.format(names=list(FILES), folder=f"{name}/")
    assert suite_result(repo, test, f"sandbox.mounts = [{name!r}]").status == "pass"
    assert {file: (folder / file).read_bytes() for file in FILES} == FILES


@pytest.mark.parametrize("name", ["LLM_KEY", "AWS_BEARER_TOKEN_BEDROCK"])
def test_a_listed_variable_that_holds_a_key_is_withheld(repo, monkeypatch, name):
    monkeypatch.setenv(name, f"Bearer {KEY}" if name == "LLM_KEY" else "short")
    test = f"import os\ndef test_it():\n    assert {name!r} not in dict(os.environ)\n"
    assert suite_result(repo, test, f"tests.env = [{name!r}]").status == "pass"


@pytest.mark.parametrize("name", ["../home/.ssh", "../home/x/../.ssh/id", "local", "..", "~/.."])
def test_a_key_store_is_refused_however_it_is_spelled(repo, home, name):
    repo.commit({**SHOP, **only(), ".gitignore": "local\n"})
    (repo.path / "local").symlink_to(home / ".ssh")
    assert repo.run("doctor", "--grant", name).exit_code == 2
    assert grants.load(repo.path).mounts == ()


def test_a_key_store_is_not_mounted_through_an_earlier_grant_or_a_link(repo, home, sandbox):
    grants.save(repo.path, grants.Grants(mounts=("../home/.ssh", "local", ".git/config")))
    repo.write({"local/rates": "2"})
    (repo.path / "local/id").symlink_to(home / ".ssh/id")
    test = """\
        import os
        def test_it():
            assert open("local/rates").read() == "2"
            assert os.popen("cat ../home/.ssh/id local/id .git/config").read() == ""
        """
    assert suite_result(repo, test).status == "pass"


def test_granted_values_reach_neither_the_report_nor_the_model(repo, server, monkeypatch):
    monkeypatch.setenv("SHOP_DB", "postgres://app:Tr0ub4dor@db/shop")
    server.on("Objections", objections())
    policy = "sandbox.mounts = ['.env']\ntests.env = ['SHOP_DB']"
    test = """\
        import os
        def test_it():
            raise ValueError(open(".env").read().split("=") + os.environ["SHOP_DB"].split("@"))
        """
    repo.change({**only("tests", extra=policy), ".gitignore": ".env\n"}, {"test_it.py": test})
    report = repo.write({".env": "MODE=development\nSALT=q7ZrHarbor81LmX0\n"}).json(*MODEL)
    for text in (json.dumps(report), str(server.requests)):
        assert "development" in text
        assert "Harbor" not in text and "Tr0ub4dor" not in text


@pytest.mark.parametrize(
    "text",
    [
        "SALT=q7Zr81LmX0\r\n",
        "export SALT='q7Zr81LmX0'  # rotated",
        "SALT = q7Zr81LmX0 # rotated\n",
        '{"a": 1, "salt": "q7Zr81LmX0", "b": "en-GB"}',
        "app:\n  salt: q7Zr81LmX0\n",
        "q7Zr81LmX0\n",
    ],
)
def test_values_are_read_from_settings_as_people_write_them(text):
    assert "q7Zr81LmX0" in secrets_in_file(text, only_telling=False)
