"""The base's versions come from the indexes that are configured, or are not installed."""

import io
import os
import sys
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.environments import install_package, make_environment
from support.repo import check, only

from reviewer.errors import StepError
from reviewer.languages.python.dependencies.indexes import PYPI, find_sources
from reviewer.languages.python.environment.interpreter import describe
from reviewer.session import open_session

OWN = "https://packages.example.test/simple"
LIST = {"requirements.txt": "ratelib==1.0\n"}
POETRY = f"[[tool.poetry.source]]\nname = 'own'\nurl = '{OWN}'\n"
LOCKED = "[[package]]\nname = '{}'\nversion = '1.0'\nsource = {{registry = '{}'}}\n"


@pytest.fixture(autouse=True)
def no_settings_of_this_machine(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("XDG_CONFIG_DIRS", str(tmp_path / "system"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))


def sources(repo, base, head=None):
    repo.change(LIST | base, head or {"notes.txt": ""})
    with open_session(repo.path) as session:
        return find_sources(session.change, ".", describe(sys.executable, repo.path))


@pytest.mark.parametrize(
    ("files", "address"),
    [
        ({}, PYPI),
        ({"uv.toml": f"[[index]]\nurl = '{OWN}'\ndefault = true"}, OWN),
        ({"pyproject.toml": f"[tool.uv.pip]\nindex-url = '{OWN}'"}, OWN),
        ({"pyproject.toml": POETRY}, OWN),
        ({"pyproject.toml": f"[[tool.pdm.source]]\nname = 'pypi'\nurl = '{OWN}'"}, OWN),
        ({"Pipfile": f"[[source]]\nname = 'own'\nurl = '{OWN}'"}, OWN),
        ({"uv.lock": LOCKED.format("ratelib", OWN)}, OWN),
        ({"requirements.txt": "-r more/list\n", "more/list": f"-i {OWN}\r\n"}, OWN),
        ({"requirements.txt": f"--index-url={OWN}", "Dockerfile": f"ENV PIP_INDEX_URL={OWN}"}, OWN),
        ({"requirements.txt": "--no-index\n--find-links wheels\n"}, None),
        ({"../config/pip/pip.conf": f"[global]\nindex-url = {OWN}"}, OWN),
        ({"../config/uv/uv.toml": f"index-url = '{OWN}'"}, OWN),
        ({"../config/pdm/config.toml": f"[pypi]\nurl = '{OWN}'"}, OWN),
        ({".gitignore": "uv.toml", "uv.toml": f"index-url = '{OWN}'"}, OWN),
    ],
)
def test_one_index_is_used_alone(repo, files, address):
    found = sources(repo, files)
    assert (found.index and found.index.address) == address
    assert not any(other.is_remote for other in found.others)


@pytest.mark.parametrize("name", ["PIP_INDEX_URL", "UV_DEFAULT_INDEX", "PDM_PYPI_URL"])
def test_the_users_variable_names_the_index(repo, monkeypatch, name):
    monkeypatch.setenv(name, OWN)
    assert sources(repo, {}).index.address == OWN


@pytest.mark.parametrize(
    ("base", "head"),
    [
        ({"requirements.txt": f"--extra-index-url {OWN}\n"}, None),
        ({"pyproject.toml": f"{POETRY}priority = 'supplemental'"}, None),
        ({"uv.toml": f"[[index]]\nurl = '{OWN}'\nexplicit = true"}, None),
        ({"uv.lock": LOCKED.format("ratelib", OWN) + LOCKED.format("six", PYPI)}, None),
        ({"../config/pip/pip.conf": f"[install]\nextra-index-url = {OWN}"}, None),
        ({"tox.ini": "[testenv]\nsetenv = PIP_INDEX_URL={env:OURS}"}, None),
        ({"Makefile": f"setup:\n\tpip install -i {OWN} -r requirements.txt"}, None),
        ({"uv.toml": "[[index"}, None),
        ({}, {"uv.toml": f"index-url = '{OWN}'"}),
    ],
)
def test_an_index_that_cannot_be_established_is_refused(repo, base, head):
    with pytest.raises(StepError, match="package index"):
        sources(repo, base, head)


def test_a_package_from_git_is_not_asked_of_an_index(repo):
    lock = "[[package]]\nname = 'Own_Lib'\nversion = '1'\nsource = {url = 'https://x.test/a.whl'}"
    listed = "ratelib==1.0\nshoplib @ git+https://example.test/shoplib\n"
    found = sources(repo, {"requirements.txt": listed, "uv.lock": lock})
    assert found.elsewhere == {"shoplib", "own-lib"}


def wheel():
    info = "ratelib-1.0.dist-info"
    with zipfile.ZipFile(data := io.BytesIO(), "w") as files:
        files.writestr("ratelib.py", "RATE = 2\n")
        files.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: ratelib\nVersion: 1.0\n")
        files.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
        files.writestr(f"{info}/RECORD", "")
    return data.getvalue()


class PrivateIndex(BaseHTTPRequestHandler):
    def do_GET(self):
        is_known = self.headers["Authorization"] == "Basic bWU6cHc="  # me:pw
        page = b'<a href="/ratelib-1.0-py3-none-any.whl">ratelib-1.0-py3-none-any.whl</a>'
        body = wheel() if self.path.endswith(".whl") else page
        self.send_response(200 if is_known else 401)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body if self.command == "GET" else b"")

    do_HEAD = do_GET


@pytest.mark.parametrize("place", ["index", "folder", "unknown"])
def test_uv_installs_the_bases_version_from_the_projects_own_source(repo, tmp_path, place):
    python = make_environment(tmp_path / "env")
    install_package(python, "ratelib", "2.0")
    test = "import ratelib\ndef test_rate():\n    assert ratelib.RATE\ndef test_other(): pass\n"
    with ThreadingHTTPServer(("127.0.0.1", 0), PrivateIndex) as index:
        threading.Thread(target=index.serve_forever, daemon=True).start()
        address = f"http://me:pw@127.0.0.1:{index.server_port}/simple"
        lines = {"index": f"-i {address}", "folder": "--no-index\n-f wheels"}
        start = lines.get(place, f"-i {address}\n--extra-index-url http://127.0.0.1:9")
        base = {"wheels/ratelib-1.0-py3-none-any.whl": wheel(), "test_rate.py": test}
        base |= {**only("tests"), "requirements.txt": f"{start}\nratelib==1.0\n"}
        repo.change(base, {"requirements.txt": f"{start}\nratelib==2.0\n"})
        report = repo.facts(python=python)
        index.shutdown()
    assert report.verdict == ("incomplete" if place == "unknown" else "blocked")
    assert ("nothing was installed" in check(report, "tests").summary) == (place == "unknown")
