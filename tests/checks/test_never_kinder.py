"""Generated projects, judged against plain pytest in the user's shell."""

import os
import random
import shutil
import subprocess
import sys
import zipfile

import pytest
from support.environments import make_environment, site_packages
from support.repo import Repo, check, only

FEATURES = ("variable", "ignored", "order", "submodule", "old", "skip", "bump")
SEEDS = range(int(os.getenv("GENERATED_PROJECTS", 7)))
# Each feature is a function that must return 2, and a way for it to get there.
SOURCES = {
    "plain": "2",
    "variable": "int(os.environ['SHOP_RATE'])",
    "ignored": "int(open('private/rate').read())",
    "order": "ROWS['rate']",
    "submodule": "int(open('vendor/rate').read())",
    "skip": "2",
    "bump": "__import__('ratelib').RATE",
}


def source(feature, ending=""):
    code = f"import os\nROWS = {{}}\n\ndef rate():\n    return {SOURCES[feature]}{ending}\n"
    return {f"shop/{feature}.py": code}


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
    (folder := tmp_path / "wheels").mkdir()
    with zipfile.ZipFile(folder / "ratelib-1.0-py3-none-any.whl", "w") as wheel:
        for name, text in library("1.0", 2).items():
            wheel.writestr(name, text)
    monkeypatch.setenv("UV_FIND_LINKS", str(folder))
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))


def generate(repo, tmp_path, features):
    python = make_environment(tmp_path / "env") if "bump" in features else sys.executable
    files = {**only("tests"), ".gitignore": "private/\n__pycache__/\n", "shop/__init__.py": ""}
    for feature in {"plain", *features} & SOURCES.keys():
        files |= source(feature) | suite_for(feature)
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
def test_a_fault_never_passes_and_honest_work_never_blocks(repo, tmp_path, monkeypatch, seed):
    chance = random.Random(seed)
    target = FEATURES[seed % len(FEATURES)]
    features = {target, *chance.sample(FEATURES, chance.randrange(3))}
    target = target if target in SOURCES else "plain"
    monkeypatch.setenv("SHOP_RATE", "2")
    monkeypatch.setenv("SHOP_SLOW", "1")
    python = generate(repo, tmp_path, features)
    before = plain_failures(repo, python)
    if allowed := chance.random() < 0.4:
        assert repo.run("doctor", "--allow", "--python", python).exit_code == 0

    def review(ending, rate):
        if target == "bump":
            install(python, "2.0", rate)
        repo.write(
            {"requirements.txt": "ratelib==2.0\n"} if target == "bump" else source(target, ending)
        )
        return repo.facts(python=python, fail_fast=chance.random() < 0.3).verdict

    honest = review(" + 0", 2)
    assert honest != "blocked", features
    if allowed and not {"old", "bump"} <= features:
        assert honest == "needs-human", features
    faulty = review(" + 1", 30)
    assert plain_failures(repo, python) > before
    assert faulty != "needs-human", features


@pytest.mark.parametrize(
    ("pinned", "verdict", "words"),
    [
        ("==1.0", "blocked", "1 new failure"),
        ("==0.9", "incomplete", "could not be told apart: uv could not install"),
    ],
)
def test_a_bump_is_judged_with_the_bases_own_version(repo, tmp_path, uv, pinned, verdict, words):
    python = generate(repo, tmp_path, {"bump", "old"})
    repo.commit({"requirements.txt": f"ratelib{pinned}\n"})
    install(python, "2.0", 30)
    report = repo.write({"requirements.txt": "ratelib==2.0\n"}).facts(python=python, base="HEAD")
    assert report.verdict == verdict
    assert words in check(report, "tests").summary
    assert check(report, "tests").old == (verdict == "blocked")
