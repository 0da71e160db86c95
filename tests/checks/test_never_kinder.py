"""Generated projects, judged against plain pytest in the user's shell."""

import os
import random
import shutil
import socketserver
import subprocess
import sys
import threading

import pytest
from support.environments import make_environment, make_wheel, site_packages
from support.repo import Repo, check, only, rules

FEATURES = ("variable", "ignored", "order", "submodule", "old", "skip", "bump")
FEATURES += ("service", "hash", "tool")
SEEDS = range(int(os.getenv("GENERATED_PROJECTS", len(FEATURES))))
# Each feature is a function that must return 2, and a way for it to get there.
SOURCES = {
    "plain": "2",
    "variable": "int(os.environ['SHOP_RATE'])",
    "ignored": "int(open('private/rate').read())",
    "order": "ROWS['rate']",
    "submodule": "int(open('vendor/rate').read())",
    "skip": "2",
    "bump": "__import__('ratelib').RATE",
    "service": "int(__import__('socket').create_connection(('127.0.0.1', PORT)).recv(1))",
    "hash": "len({'a', 'b'})",
}


# What the fault adds. With almost any hash seed, these letters come out in another order.
FAULTS = {"hash": " + (list(set('abcdefghij')) != list('abcdefghij'))"}


def source(feature, ending="", port=0):
    code = f"import os\nPORT = {port}\nROWS = {{}}\n\ndef rate():\n"
    return {f"shop/{feature}.py": f"{code}    return {SOURCES[feature]}{ending}\n"}


def suite_for(feature):
    before = {
        "order": "def test_create():\n    module.ROWS['rate'] = 2\n",
        "skip": "@pytest.mark.skipif(not os.getenv('SHOP_SLOW'), reason='slow')",
    }
    text = f"import os, pytest\nimport shop.{feature} as module\n{before.get(feature, '')}\n"
    return {f"tests/test_{feature}.py": text + "def test_rate():\n    assert module.rate() == 2\n"}


def install(python, version, rate):
    folder = site_packages(python)
    for old in folder.glob("ratelib-*"):
        shutil.rmtree(old)
    for name, text in library(version, rate).items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def library(version, rate):
    info = f"ratelib-{version}.dist-info"
    return {
        "ratelib.py": f"RATE = {rate}\n",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: ratelib\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/RECORD": "",
    }


@pytest.fixture(autouse=True)
def wheels(tmp_path, monkeypatch):
    """The only place where uv may look for packages. It has ratelib 1.0."""
    make_wheel(folder := tmp_path / "wheels", "ratelib", "1.0", "RATE = 2\n")
    monkeypatch.setenv("UV_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")


@pytest.fixture
def service():
    """A server that sends its `answer`. Nothing that Demur can see says whether that is right."""

    class Handler(socketserver.BaseRequestHandler):
        def handle(self):
            self.request.sendall(server.answer)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.answer, server.port = b"2", server.server_address[1]
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def generate(repo, tmp_path, features, port=0):
    python = make_environment(tmp_path / "env") if {"bump", "tool"} & features else sys.executable
    files = {**only("tests"), ".gitignore": "private/\n__pycache__/\n", "shop/__init__.py": ""}
    for feature in {"plain", *features} & SOURCES.keys():
        files |= source(feature, port=port) | suite_for(feature)
    if "tool" in features:
        files |= {**only("tests", "lint"), ".flake8": "[flake8]"}
    if "old" in features:
        files["tests/test_old.py"] = "def test_old():\n    assert 1 == 0\n"
    if "bump" in features:
        files["requirements.txt"] = "ratelib==1.0\n"
        install(python, "1.0", 2)
    if "submodule" in features:
        Repo(tmp_path / "vendor").commit({"rate": "2"})
        repo.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", "../vendor")
    repo.change({**files, "private/rate": "2"}, {})
    return python


def plain_failures(repo, python):
    command = [python, "-B", "-m", "pytest", "-q", "-rfE", "--tb=no", "-p", "no:cacheprovider"]
    done = subprocess.run(command, cwd=repo.path, capture_output=True, text=True, timeout=200)
    assert " passed" in done.stdout or " failed" in done.stdout, done.stdout + done.stderr
    return {line.split()[1] for line in done.stdout.splitlines() if line.startswith("FAILED")}


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fault_never_passes_honest_work_never_blocks_and_the_cache_changes_nothing(
    repo, tmp_path, monkeypatch, service, seed
):
    chance = random.Random(seed)
    target = FEATURES[seed % len(FEATURES)]
    features = {target, *chance.sample(FEATURES, chance.randrange(3))}
    target = target if target in SOURCES else "plain"
    monkeypatch.setenv("SHOP_RATE", "2")
    monkeypatch.setenv("SHOP_SLOW", "1")
    python = generate(repo, tmp_path, features, service.port)
    before = plain_failures(repo, python)
    if allowed := chance.random() < 0.4:
        assert repo.run("doctor", "--allow", "--python", python).exit_code == 3 * (
            "tool" in features
        )

    def review(ending, rate):
        if target == "bump":
            install(python, "2.0", rate)
        edit = source(target, ending, service.port)
        repo.write({"requirements.txt": "ratelib==2.0\n"} if target == "bump" else edit)
        # The cache's history: the same tree, reviewed earlier with the service in either state.
        service.answer = chance.choice([b"2", b"0"])
        repo.facts(python=python, fail_fast=chance.random() < 0.3)
        service.answer = chance.choice([b"2", b"0"]) if rate == 2 else b"2"
        warm, cold = (repo.facts(python=python, use_cache=use) for use in (True, False))
        assert (warm.verdict, warm.findings) == (cold.verdict, cold.findings), features
        return warm.verdict

    honest = review(" + 0", 2)
    assert honest != "blocked", features
    if "tool" in features and target != "bump":
        assert honest == "incomplete", features
    elif allowed and not {"old", "bump"} <= features:
        assert honest == "needs-human", features
    faulty = review(FAULTS.get(target, " + 1"), 30)
    assert plain_failures(repo, python) > before
    assert faulty != "needs-human", features


def test_an_added_package_casts_no_doubt_on_an_old_failure(repo, tmp_path):
    python = generate(repo, tmp_path, {"bump", "old"})
    repo.commit({"requirements.txt": ""})
    report = repo.write({"requirements.txt": "ratelib==1.0\n"}).facts(python=python, base="HEAD")
    assert (report.verdict, check(report, "tests").old) == ("needs-human", 1)


@pytest.mark.parametrize(
    ("edit", "rule"), [("== 30", "expectation-changed"), ("or 1", "test-weakened")]
)
def test_a_test_that_an_upgrade_breaks_was_not_failing_before(repo, tmp_path, edit, rule):
    python = generate(repo, tmp_path, {"bump"})
    repo.commit(only("tests", "integrity"))
    install(python, "2.0", 30)
    head = {path: text.replace("== 2", edit) for path, text in suite_for("bump").items()}
    repo.write({**head, "requirements.txt": "ratelib==2.0\n"})
    assert rules(repo.facts(python=python, base="HEAD"), "integrity") == [rule]


@pytest.mark.parametrize(
    ("pinned", "verdict", "words"),
    [
        ("==1.0", "blocked", "1 new failure"),
        ("==0.9", "incomplete", "could not be told apart: uv could not install"),
    ],
)
def test_a_bump_is_judged_with_the_bases_own_version(repo, tmp_path, pinned, verdict, words):
    python = generate(repo, tmp_path, {"bump", "old"})
    repo.commit({"requirements.txt": f"ratelib{pinned}\n"})
    install(python, "2.0", 30)
    report = repo.write({"requirements.txt": "ratelib==2.0\n"}).facts(python=python, base="HEAD")
    assert report.verdict == verdict
    assert words in check(report, "tests").summary
    assert check(report, "tests").old == (verdict == "blocked")
