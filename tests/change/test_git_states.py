"""Repositories as people have them: mid-merge, SHA-256, submodules, LFS, links."""

import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support.repo import Repo, only, rules

from reviewer import UsageError
from reviewer.session import open_session


def changed(repo, **options):
    with open_session(repo.path, **options) as session:
        return {file.path for file in session.change.files}


def on_both_sides(repo, path, **options):
    """What a test would read at a path, on the base and on the head."""
    with open_session(repo.path, **options) as session, tempfile.TemporaryDirectory() as folder:
        found = []
        for name in ("base", "head"):
            getattr(session.change, name).check_out(Path(folder, name))
            file = Path(folder, name, path)
            found.append(file.read_text() if file.exists() else None)
        return found


def git_folder(repo):
    return {p: p.read_bytes() for p in (repo.path / ".git").rglob("*") if p.is_file()}


def conflict(repo, *command):
    """Both branches edit `notes`, and each adds a file of its own."""
    agent = "Mine\n\nCo-authored-by: Codex <noreply@openai.com>"
    repo.change({"notes": "start\n"}, {"notes": "mine\n", "mine": ""}, agent)
    repo.git("checkout", "-q", "main")
    repo.commit({"notes": "theirs\n", "theirs": ""})
    repo.git("checkout", "-q", "feature" if command[-1] == "main" else "main")
    assert subprocess.run(["git", *command], cwd=repo.path, capture_output=True).returncode


@pytest.mark.parametrize(
    "command", ["merge main", "merge feature", "rebase main", "cherry-pick feature"]
)
def test_an_unfinished_operation_shows_only_the_features_work(repo, command):
    conflict(repo, *command.split())
    with pytest.raises(UsageError, match="notes still has conflict markers"):
        changed(repo)
    repo.write({"notes": "both\n"})
    assert changed(repo) == {"notes", "mine"}
    repo.git("add", "notes")
    assert changed(repo, staged=True, base="HEAD") == {"notes", "mine"}


@pytest.mark.parametrize("command", ["rebase main", "cherry-pick feature"])
def test_the_commit_being_applied_names_its_author(repo, command):
    conflict(repo, *command.split())
    with open_session(repo.write({"notes": "both\n"}).path) as session:
        assert ["Codex" in commit.message for commit in session.change.commits] == [True]


def test_sha256_repository(tmp_path):
    subprocess.run(["git", "init", "-q", "-b", "main", "--object-format=sha256", tmp_path / "r"])
    repo = Repo(tmp_path / "r").change({**only("lint"), "a.py": "x = 1\n"}, {"a.py": "x = y\n"})
    report = repo.facts()
    assert (rules(report), len(report.base)) == (["F821"], 64)


def add_submodule(repo, source, path):
    allow = ("-c", "protocol.file.allow=always", "submodule")
    repo.git(*allow, "add", "-q", str(source.path), path)
    repo.git(*allow, "update", "-q", "--init", "--recursive")
    repo.commit()


@pytest.fixture
def nested(repo, tmp_path):
    """The feature branch moves `vendor`, which moves its own submodule."""
    inner, vendor = Repo(tmp_path / "inner"), Repo(tmp_path / "vendor")
    inner.commit({"rate": "old"})
    add_submodule(vendor, inner, "inner")
    add_submodule(repo, vendor, "vendor")
    repo.commit(only())
    repo.git("checkout", "-q", "-b", "feature")
    Repo(repo.path / "vendor/inner").commit({"rate": "new"})
    Repo(repo.path / "vendor").commit()
    repo.commit()
    return repo


def test_each_side_has_its_submodules_at_its_own_commit(nested):
    before = git_folder(nested)
    assert on_both_sides(nested, "vendor/inner/rate") == ["old", "new"]
    nested.write({"vendor/inner/rate": "uncommitted"})
    assert on_both_sides(nested, "vendor/inner/rate") == ["old", "uncommitted"]
    assert on_both_sides(nested, "vendor/inner/rate", head="HEAD") == ["old", "new"]
    assert git_folder(nested) == before


def test_a_removed_submodule_is_still_on_the_base(nested):
    nested.git("rm", "-qf", "vendor")
    assert on_both_sides(nested, "vendor/inner/rate") == ["old", None]


def test_a_commit_that_the_submodules_clone_lacks_leaves_the_review_incomplete(nested):
    nested.git("update-index", "--cacheinfo", f"160000,{'1' * 40},vendor")
    report = nested.facts(staged=True)
    assert report.verdict == "incomplete"
    assert f"git -C vendor fetch origin {'1' * 40}" in report.unreviewed[0].reason


def test_a_submodule_that_was_never_checked_out_is_named(nested, tmp_path):
    nested.git("clone", "-q", ".", "../clone")
    report = Repo(tmp_path / "clone").facts(base="origin/main")
    assert report.verdict == "incomplete"  # the change moves the submodule to code that is not here
    assert "git submodule update --init" in report.unreviewed[0].reason


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_lfs_content_is_in_the_trees_and_nothing_is_written(repo):
    repo.git("lfs", "install", "--local", "--skip-repo")
    repo.git("lfs", "track", "*.bin")
    repo.change({"data.bin": "old", "same.bin": "same"}, {})
    repo.write({"data.bin": "edited", "same.bin": "same"})
    before = git_folder(repo)
    assert changed(repo) == {"data.bin"}
    assert on_both_sides(repo, "data.bin") == ["old", "edited"]
    assert git_folder(repo) == before
    shutil.rmtree(repo.path / ".git/lfs/objects")
    assert on_both_sides(repo, "data.bin")[0].startswith("version https://git-lfs")


def test_a_file_may_take_the_place_of_a_folder_and_back(repo, tmp_path):
    repo.commit({"a": "file", "b/c": "inside"})
    with open_session(repo.path) as session:
        swapped = session.change.head.with_files({"a/c": b"inside", "b": b"file"})
        swapped.check_out(tmp_path / "tree")
    assert swapped.files == ["a/c", "b"]
    assert (tmp_path / "tree/b").read_text() == "file"


def linked(repo, target, content=b'locked = ["a"]'):
    repo.write({"config/real/review.toml": content})
    (repo.path / "config/current").symlink_to("real")
    (repo.path / ".review.toml").symlink_to(target)
    repo.commit()
    with open_session(repo.path, policy="default") as session:
        return session.policy


def test_the_policy_is_read_through_links(repo):
    assert linked(repo, "./config/current/../current/review.toml").locked == ("a",)


@pytest.mark.parametrize("target", ["absent", "../outside", "/etc/hostname", ".review.toml"])
def test_a_policy_link_that_leads_nowhere_is_refused(repo, target):
    with pytest.raises(UsageError, match="leads to no file"):
        linked(repo, target)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "latin-1"])
def test_a_policy_in_another_encoding_is_refused(repo, encoding):
    with pytest.raises(UsageError, match="is not UTF-8 text"):
        linked(repo, "config/real/review.toml", 'locked = ["café"]'.encode(encoding))
