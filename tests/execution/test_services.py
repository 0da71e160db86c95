"""Each run has its own throwaway servers."""

import json
import shutil
from pathlib import Path

import psutil
import pytest
from support.claims import FLOORED, IMPORT, MODEL, claim, objections
from support.repo import SHOP, check, only

FILES = """\
[[tests.services]]
name = "files"
command = ["{python}", "-m", "http.server", "-b", "127.0.0.1", "-d", "{dir}", "{port}"]
env = { FILES_URL = "http://127.0.0.1:{port}", FILES_DIR = "{dir}" }
"""
USES_THE_SERVER = f"""\
import os
from pathlib import Path
from urllib.request import urlopen

{IMPORT}def test_stored_page_count():
    with Path(os.environ["FILES_DIR"], "pages").open("x") as file:
        file.write(str(pages(21, 10)))
    assert urlopen(os.environ["FILES_URL"] + "/pages").read() == b"3"
"""


def test_a_proof_and_its_fix_get_a_fresh_server_and_nothing_is_left(repo, server, any_sandbox):
    server.on("Objections", objections(claim(test=USES_THE_SERVER)))
    edit = {"path": "shop/paging.py", "old": "total // size", "new": "-(-total // size)"}
    server.on("FixReply", {"edits": [edit], "test": ""})

    report = repo.change({**SHOP, **only("tests", extra=FILES)}, FLOORED).json(*MODEL)

    (finding,) = report["findings"]
    assert (finding["evidence"], finding["fix"]["proved"]) == ("reproduced", True)
    assert not [p for p in psutil.Process().children(True) if "http.server" in p.cmdline()]


@pytest.mark.parametrize("command", ["echo no room for a socket; exit 7", ["no-such-server"]])
def test_a_service_that_does_not_start_leaves_the_review_incomplete(repo, either_way, command):
    policy = f'[[tests.services]]\nname = "db"\ncommand = {json.dumps(command)}\n'

    report = repo.change({**SHOP, **only("tests", extra=policy)}, FLOORED).facts()

    tests = check(report, "tests")
    assert report.verdict == "incomplete"
    assert tests.summary.startswith("the service db did not start")
    assert "no room for a socket" in tests.output or "no-such-server" in tests.summary


@pytest.mark.skipif(
    not (shutil.which("initdb") or Path("/usr/lib/postgresql").exists()), reason="needs PostgreSQL"
)
def test_the_entry_that_doctor_prints_starts_postgresql(repo, any_sandbox, tmp_path):
    test = (
        "import os, socket, sys\n\ndef test_it():\n"
        "    sys.modules['psycopg'] = sys  # stands for the driver\n"
        "    if port := os.getenv('PGPORT'):\n"
        "        socket.create_connection(('127.0.0.1', int(port)))\n"
        "        assert os.environ['DATABASE_URL'].endswith(f':{port}/postgres')\n"
    )
    repo.change({**only("tests"), "test_it.py": test}, {"app.py": "SIZE = 1\n"})
    (entry,) = json.loads(repo.run("doctor", "--format", "json").stdout)["service_entries"]
    policy = tmp_path / "policy.toml"
    policy.write_text(only("tests", extra="tests.network = false\n")[".review.toml"] + entry)

    assert check(repo.facts(policy=policy), "tests").summary == "pytest: 1 passed"
