import hashlib
import os

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.repo import SHOP, Repo, check, only, rules

from reviewer import UsageError
from reviewer.session import open_session

BROKEN = "def broken():\n    return missing\n"


def changed(repo, **options):
    with open_session(repo.path, **options) as session:
        return {(f.old_path, f.new_path): f.kind for f in session.change.files}


def fingerprint(folder):
    files = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in files}


def test_head_may_be_a_commit_the_index_or_the_working_tree(repo):
    repo.change({"a.txt": "a"}, {"committed.txt": "1"})
    repo.write({"staged.txt": "2"}).git("add", "staged.txt")
    repo.write({"untracked.txt": "3", "a.txt": None, "ignored": "", ".git/info/exclude": "ignored"})

    def paths(**options):
        return {new or old for old, new in changed(repo, **options)}

    assert paths(head="HEAD") == {"committed.txt"}
    assert paths(staged=True) == {"committed.txt", "staged.txt"}
    assert paths() == {"committed.txt", "staged.txt", "untracked.txt", "a.txt"}


def test_only_the_branchs_own_change_counts_when_the_base_moved_on(repo):
    repo.change({"a.txt": "a"}, {"mine.txt": "1"})
    repo.git("checkout", "-q", "main")
    repo.commit({"theirs.txt": "2"})
    assert list(changed(repo, head="feature")) == [(None, "mine.txt")]


def test_dirty_files_play_no_part_with_a_named_head(repo):
    repo.change({**only("lint"), "a.py": ""}, {"a.py": "x = 1\n"})
    repo.write({"a.py": BROKEN})
    assert repo.facts(head="HEAD").verdict == "needs-human"
    assert repo.facts().verdict == "blocked"


def test_second_review_is_about_the_second_commit(repo):
    repo.change({**only("lint"), "a.py": ""}, {"a.py": "x = 1\n"})
    assert repo.facts(head="HEAD").verdict == "needs-human"
    second = repo.commit({"a.py": BROKEN})
    report = repo.facts(head="HEAD")
    assert (report.verdict, report.head) == ("blocked", second)


def test_head_that_is_only_a_pull_request_ref(repo):
    repo.change({"a.txt": "a"}, {"b.txt": "b"})
    head = repo.git("rev-parse", "HEAD")
    repo.git("update-ref", "refs/pull/1/head", head)
    repo.git("checkout", "-q", "main")
    repo.git("branch", "-D", "feature")
    assert list(changed(repo, head=head)) == [(None, "b.txt")]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("café x.py", BROKEN.encode()),
        ("-rf 'quoted\".py", BROKEN.encode()),
        ("crlf.py", BROKEN.replace("\n", "\r\n").encode()),
        ("bom.py", b"\xef\xbb\xbf" + BROKEN.encode()),
        ("no_newline.py", BROKEN.strip().encode()),
        ("latin.py", "# coding: latin-1\nprint('é', missing)\n".encode("latin-1")),
    ],
)
def test_awkward_files_are_reviewed_like_any_other(repo, name, content):
    report = repo.change(only("lint", "security"), {name: content}).facts()
    assert [(f.rule, f.path, f.line) for f in report.findings] == [("F821", name, 2)]
    assert "missing" in report.findings[0].excerpt


def test_name_that_is_not_utf8_still_renders(repo):
    repo.change(only("security"), {os.fsdecode(b"caf\xe9.txt"): "x"})
    assert repo.json("--no-model")["unreviewed"][0]["path"].startswith("caf")


def test_what_cannot_be_read_is_listed_and_leaves_the_review_whole(repo):
    policy = only("lint", extra='unchecked = ["vendor"]')
    repo.change(policy, {"logo.png": b"\x89PNG\0", "uv.lock": "x", "api_pb2.py": ""})
    Repo(repo.path / "nested")
    (repo.path / "dangling").symlink_to("/nowhere")
    (repo.path / "vendor").mkdir()
    repo.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},vendor")
    repo.write({"env/pyvenv.cfg": "", "env/bin/python": "", "env/lib/x.py": BROKEN})
    report = repo.facts()
    assert report.verdict == "needs-human"
    assert {file.path: file.reason for file in report.unreviewed} == {
        "logo.png": "binary",
        "uv.lock": "lock file",
        "api_pb2.py": "generated",
        "nested": "nested repository",
        "dangling": "link",
        "vendor": "submodule",
        "env": "virtual environment",
    }


def test_attributes_cannot_hide_a_diff(repo):
    attributes = "*.py -diff export-ignore\n"
    repo.change(
        {"a.py": "x = 1\ny = 2\n"}, {"a.py": "x = 1\ny = 3\n", ".gitattributes": attributes}
    )
    with open_session(repo.path) as session:
        assert session.change.by_new_path["a.py"].added == {2}


def test_301_files(repo):
    files = {f"pkg/m{n}.py": f"x = {n}\n" for n in range(300)}
    report = repo.change(only("lint"), {**files, "pkg/z.py": BROKEN}).facts()
    assert (report.files, rules(report)) == (301, ["F821"])


def test_change_past_the_limit_is_refused(repo):
    repo.change(only(extra="limits.changed_files = 2"), dict.fromkeys("abc", "x"))
    with pytest.raises(UsageError, match="more than 2 files"):
        repo.facts()


def test_shallow_clone_gets_the_fix(repo, tmp_path):
    repo.change({"a": "1"}, {"a": "2"})
    repo.git("clone", "-q", "--depth=1", "--no-single-branch", f"file://{repo.path}", "../shallow")
    with pytest.raises(UsageError, match="git fetch --unshallow"):
        changed(Repo(tmp_path / "shallow"), base="origin/main")


def test_empty_change(repo):
    repo.commit(SHOP)
    result = repo.run()
    assert result.exit_code == 0
    assert "nothing to review" in result.stdout


def test_the_users_repository_is_left_as_it_was(repo, either_way):
    vandal = "def test_it():\n    open('shop/paging.py', 'w').close()\n"
    repo.change({**SHOP, **only("lint", "tests", "integrity")}, {"tests/test_vandal.py": vandal})
    repo.write({"shop/__init__.py": "# stashed"}).git("stash")
    repo.write({"staged.py": "", "untracked.py": "import os\n"}).git("add", "staged.py")
    before = fingerprint(repo.path)
    assert check(repo.facts(), "tests").status == "pass"
    assert fingerprint(repo.path) == before


LINES = st.lists(st.sampled_from(["a", "b", "", "@@ -1 +1 @@", "c\x0cd"]), max_size=9)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(LINES, LINES)
def test_hunks_map_every_line(repo, old, new):
    base = repo.commit({"f.txt": "".join(f"{line}\n" for line in old).encode()})
    repo.write({"f.txt": "".join(f"{line}\n" for line in new).encode()})
    with open_session(repo.path, base=base) as session:
        assert bool(session.change.files) == (old != new)
        for file in session.change.files:
            kept = [n for n in range(1, len(old) + 1) if n not in file.removed]
            moved = [file.follow(n)[0] for n in kept]
            assert moved == [n for n in range(1, len(new) + 1) if n not in file.added]
            assert [old[n - 1] for n in kept] == [new[n - 1] for n in moved]


def test_search_sees_each_sides_own_files(repo):
    base = {"kept": "word", "edited": "word", "gone": "word", "gains": "", "dir/é:x": "word"}
    repo.change(base, {"edited": "", "gone": None, "gains": "word", "new": "a word"})
    for _ in ("searched", "cached"):
        with open_session(repo.path) as session:
            change = session.change
            assert change.base.containing("word") == ["dir/é:x", "edited", "gone", "kept"]
            assert change.head.containing("^word", regex=True) == ["dir/é:x", "gains", "kept"]
