"""No wait is without a deadline, and what is too large is refused before it is read."""

import pytest
from filelock import FileLock
from support.repo import SHOP, check, only

from reviewer.change import store
from reviewer.session import open_session
from reviewer.util.cache import cache_folder


def test_a_review_that_holds_the_turn_is_waited_for_only_so_long(repo, tmp_path):
    repo.change({**SHOP, **only("tests", extra="limits.check_seconds = 1")}, {"notes.txt": ""})
    with open_session(repo.path) as session:
        lock = FileLock(cache_folder("locks") / session.change.head.repository)
    repo.git("worktree", "add", "-b", "other", str(tmp_path / "other"))
    repo.path = tmp_path / "other"
    with lock:
        report = repo.facts()
    assert report.verdict == "incomplete"
    assert "another review of this repository" in check(report, "tests").summary


def test_a_git_filter_that_hangs(repo, monkeypatch):
    repo.commit({**only(), ".gitattributes": "*.dat filter=stuck"})
    repo.git("config", "filter.stuck.clean", "sleep 20")
    monkeypatch.setattr(store, "GIT_SECONDS", 3)
    result = repo.write({"a.dat": "1"}).run("--no-model")
    assert (result.exit_code, "git did not finish in 3 s" in result.stderr) == (3, True)


def test_too_many_files_are_refused_before_any_is_stored(repo, tmp_path):
    repo.commit({**only(extra="limits.changed_files = 5"), ".gitattributes": "*.js filter=count"})
    repo.git("config", "filter.count.clean", f"touch {tmp_path}/stored; cat")
    assert repo.write({f"{n}.js": "1" for n in range(6)}).run("--no-model").exit_code == 2
    assert not (tmp_path / "stored").exists()


@pytest.mark.parametrize(
    ("start", "verdict"),
    [(b"\0", "needs-human"), (b"a" * 8000, "incomplete")],
    ids=["binary", "text"],
)
def test_a_very_large_untracked_file_is_listed_and_not_stored(repo, start, verdict):
    repo.commit(only("security"))
    with repo.write({"model.bin": start, "a.py": ""}).path.joinpath("model.bin").open("ab") as file:
        file.truncate(600 * 2**20)
    report = repo.facts()
    assert (report.verdict, report.files) == (verdict, 1)
    assert "larger than 32 MiB" in {u.path: u.reason for u in report.unreviewed}["model.bin"]


@pytest.mark.parametrize("offset", [0, 2380, 2990, 300_000])
@pytest.mark.parametrize("item", ["1, ", "1,\n"])
def test_a_secret_is_found_anywhere_in_a_large_file(repo, offset, item):
    line = item * (offset // 3) + '"ghp_' + "aB3" * 12 + '", ' + "1, " * 2000
    repo.commit(only("security"))
    assert repo.write({"data.json": line}).facts().verdict == "blocked"
