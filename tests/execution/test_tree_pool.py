"""Whatever a run did to a tree, the next run's tree is exactly its snapshot."""

import mmap
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support.repo import check, only

from reviewer.execution import tree_pool
from reviewer.execution.tree_copy import notices_every_write
from reviewer.languages.python.runners import bytecode
from reviewer.session import open_session
from reviewer.util.cache import cache_home

FILES = {"a.py": "a = 1\n", "pkg/b.py": "b = 1\n", "pkg/deep/c.txt": "c\n", "other/d.txt": "d\n"}


@pytest.fixture(autouse=True)
def small_trees_too(monkeypatch, tmp_path):
    if not notices_every_write(tmp_path, flush=False):
        pytest.skip("trees are not reused on this file system")
    monkeypatch.setattr(tree_pool, "FEWEST_FILES", 1)


def contents(folder):
    def describe(path):
        status = path.lstat()
        if path.is_symlink():
            return path.readlink()
        data = (path.read_bytes(), status.st_nlink) if path.is_file() else None
        return status.st_mode, data, path.suffix == ".py" and status.st_mtime

    return {path.relative_to(folder): describe(path) for path in (folder, *folder.rglob("*"))}


def written_anew(snapshot):
    with tempfile.TemporaryDirectory() as folder:
        snapshot.check_out(Path(folder, "tree"))
        return contents(Path(folder, "tree"))


def edit_and_keep_the_time(file, outside):
    status = file.stat()
    file.write_bytes(b"x" * status.st_size)
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))


def edit_in_memory(file, outside):
    with file.open("r+b") as stream, mmap.mmap(stream.fileno(), 1) as memory:
        memory[0] = memory[0] + 1


def link_the_folder_out(file, outside):
    if file.suffix == ".txt":
        shutil.rmtree(file.parent)
        file.parent.symlink_to(outside)


DAMAGE = [
    edit_and_keep_the_time,
    edit_in_memory,
    link_the_folder_out,
    lambda file, outside: file.unlink(),
    lambda file, outside: file.chmod(0o755),
    lambda file, outside: file.parent.chmod(0o700),
    lambda file, outside: file.rename(file.with_name("moved")),
    lambda file, outside: (file.unlink(), (file / "inner").mkdir(parents=True)),
    lambda file, outside: (file.unlink(), file.symlink_to(outside / "d.txt")),
    lambda file, outside: os.link(file, file.with_name("second name")),
    lambda file, outside: file.with_name("conftest.py").write_text("added"),
    lambda file, outside: os.mkfifo(file.with_name("pipe")),
]


def test_a_reused_tree_equals_a_new_one(repo, tmp_path):
    repo.change(FILES, {"a.py": "a = 2\n", "other/d.txt": None, "pkg/e.txt": "e\n"})
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "d.txt").write_text("the user's")
    chance, reused = random.Random(0), 0
    for _ in range(2):
        with open_session(repo.path) as session:
            change, trees = session.change, session.root.trees
            crlf = change.head.with_files({".gitattributes": b"*.txt text eol=crlf"})
            expected = {side: written_anew(side) for side in (change.base, change.head, crlf)}
            written = set()
            for damage in chance.sample(DAMAGE * 2, len(DAMAGE) * 2):
                side = chance.choice(list(expected))
                tree = trees.fresh(side)
                assert contents(tree.folder) == expected[side]
                reused += (stamp := (tree.folder / "pkg/b.py").stat().st_ctime_ns) in written
                written.add(stamp)
                damage(tree.folder / chance.choice(["a.py", "pkg/deep/c.txt"]), outside)
                trees.discard(tree)
    assert reused > 10
    assert [(f.name, f.read_text()) for f in outside.iterdir()] == [("d.txt", "the user's")]


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_tree_that_is_reused_during_another_run_equals_a_new_one(repo, tmp_path, damage):
    repo.change(FILES, {"a.py": "a = 2\n", "pkg/e.txt": "e\n"})
    (outside := tmp_path / "outside").mkdir()
    with open_session(repo.path) as session:
        change, trees = session.change, session.root.trees
        crlf = change.head.with_files({".gitattributes": b"*.txt text eol=crlf"})
        no_folder = change.head.with_files({"other/d.txt": None})
        trees.fresh(change.head)
        for side in (change.head, change.base, change.head, no_folder, change.head, crlf):
            tree = trees.fresh(side)
            assert contents(tree.folder) == written_anew(side)
            damage(tree.folder / "pkg/deep/c.txt", outside)
            trees.discard(tree)


def stamp(tree):
    return (tree.folder / "pkg/b.py").stat().st_ctime_ns


def test_a_kept_tree_goes_to_one_review_only_and_keeps_nothing_that_a_run_added(repo):
    repo.commit(FILES)
    with open_session(repo.path) as session:
        tree = session.root.trees.fresh(session.change.head)
        first = stamp(tree)
        (tree.folder / ".env").write_text("SECRET=1")
    assert not list(cache_home().rglob(".env"))
    with open_session(repo.path) as one, open_session(repo.path) as other:
        stamps = [stamp(s.root.trees.fresh(s.change.head)) for s in (one, other)]
    assert stamps[0] == first != stamps[1]


@pytest.mark.parametrize("record", ["", "[]", '["", 1]'])
def test_a_damaged_record_only_costs_time(repo, record):
    repo.commit(FILES)
    for _ in range(2):
        with open_session(repo.path) as session:
            head = session.change.head
            assert contents(session.root.trees.fresh(head).folder) == written_anew(head)
        (file,) = cache_home().glob("trees/kept-*/record")
        file.write_text(record)


@pytest.mark.parametrize(("megabytes", "use_cache"), [("0", True), ("9", False)])
def test_no_tree_is_kept_past_the_limit_or_without_a_cache(repo, monkeypatch, megabytes, use_cache):
    monkeypatch.setenv("DEMUR_CACHE_MB", megabytes)
    repo.commit(FILES)
    with open_session(repo.path, use_cache=use_cache) as session:
        session.root.trees.fresh(session.change.head)
    assert not list(cache_home().glob("trees/*"))


def test_a_tree_with_a_process_still_in_it_is_not_reused(repo):
    repo.commit(FILES)
    with open_session(repo.path) as session:
        trees, head = session.root.trees, session.change.head
        tree = trees.fresh(head)
        first, waits = stamp(tree), [sys.executable, "-c", "import sys; sys.stdin.read()"]
        with subprocess.Popen(waits, cwd=tree.folder, stdin=subprocess.PIPE):
            trees.discard(tree)
            assert stamp(trees.fresh(head)) != first


FORGES_BYTECODE = """\
import marshal, os, pathlib
was_compiled = os.path.exists("lib/__pycache__")
import lib.rate
def test_rate():
    print("compiled before:", was_compiled)
    assert lib.rate.RATE == 1
    file = pathlib.Path(lib.rate.__cached__)
    file.write_bytes(file.read_bytes()[:16] + marshal.dumps(compile("RATE = 2", "", "exec")))
"""


def test_bytecode_is_reused_but_never_a_runs_own(repo, sandbox, monkeypatch):
    monkeypatch.setattr(bytecode, "FEWEST_FILES", 1)
    files = {"lib/__init__.py": "", "lib/rate.py": "RATE = 1\n", "test_it.py": FORGES_BYTECODE}
    repo.commit({**files, **only("tests", extra='tests.args = ["-s"]')})
    for compiled in (False, True):
        tests = check(repo.write({"notes": str(compiled)}).facts(), "tests")
        assert (tests.status, f"compiled before: {compiled}" in tests.output) == ("pass", True)
    (archive,) = cache_home().rglob("bytecode.zip")
    assert b"@pytest_ar" in archive.read_bytes()
