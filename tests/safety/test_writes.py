"""A write that fails, at any step, leaves the user's files as they were."""

import errno
import itertools
import json
import os
import random
import resource
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from support.claims import FLOORED, MODEL, claim, objections
from support.repo import REVIEW, SHOP, only

from reviewer.util.files import write_all

STEPS = [(Path, "mkdir"), (Path, "touch"), (Path, "open"), (Path, "replace")]
STEPS += [(os, "fsync"), (os, "chown"), (os, "chmod")]


def contents(folder):
    paths = [path for path in folder.rglob("*") if ".git" not in path.parts]
    return {p: (p.lstat().st_mode, p.is_file() and p.read_bytes()) for p in paths}


@contextmanager
def failing(folder, at, error=None):
    """The steps with these numbers fail, of those that write in `folder`. Yields the failures."""
    steps, failed = itertools.count(), []

    def breakable(real):
        def step(target, *arguments, **options):
            place = os.readlink(f"/proc/self/fd/{target}") if isinstance(target, int) else target
            is_read = real.__name__ == "open" and "w" not in str((arguments, options.get("mode")))
            if not is_read and Path(place).is_relative_to(folder) and next(steps) in at:
                failed.append(real.__name__)
                raise error or OSError(errno.ENOSPC, "No space left on device")
            return real(target, *arguments, **options)

        return step

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in STEPS:
            patch.setattr(owner, name, breakable(getattr(owner, name)))
        yield failed


@pytest.mark.parametrize("error", [None, KeyboardInterrupt])
@pytest.mark.parametrize("seed", range(8))
def test_files_are_written_wholly_or_not_at_all(tmp_path, seed, error):
    chance, files = random.Random(seed), {}
    for number in range(chance.randint(1, 4)):
        file = tmp_path / chance.choice(["", "old", "new/deep"]) / f"file{number}"
        files[file] = chance.randbytes(50)
        if "new" not in file.parts and chance.random() < 0.7:
            file.parent.mkdir(exist_ok=True)
            real = chance.choice([file, tmp_path / f"target{number}"])
            real.write_bytes(chance.randbytes(80))
            real.chmod(chance.choice([0o600, 0o644, 0o755]))
            if real != file:
                file.symlink_to(real)
    before = contents(tmp_path)
    for step in itertools.count():
        with failing(tmp_path, [step], error) as failed:
            try:
                write_all(files)
            except (OSError, KeyboardInterrupt) as raised:
                assert error or str(raised).endswith("nothing was written")
        if not failed:
            break
        assert contents(tmp_path) == before, failed
    assert step >= 3
    assert {file: file.read_bytes() for file in files} == files
    after = contents(tmp_path)
    assert all(after[path][0] == mode for path, (mode, _) in before.items())
    assert not list(tmp_path.rglob("*.part"))


def test_a_file_that_cannot_be_put_back_is_named_with_its_original(tmp_path, monkeypatch):
    one, two, replace = tmp_path / "one", tmp_path / "two", Path.replace
    one.write_text("mine")

    def only_once(draft, target):
        if one.read_text() != "mine":
            raise OSError(errno.EROFS, "Read-only file system")
        replace(draft, target)

    monkeypatch.setattr(Path, "replace", only_once)
    with pytest.raises(OSError, match="could not be put back") as raised:
        write_all({one: b"new", two: b"new"})
    assert Path(str(raised.value).partition("the original is ")[2][:-1]).read_text() == "mine"


def fail_each_step(repo, *command):
    """Returns the result of the first run in which no step failed."""
    before = contents(repo.path)
    for step in itertools.count():
        with failing(repo.path, [step]) as failed:
            result = repo.run(*command)
        if not failed:
            break
        assert result.exit_code in (2, 3)
        assert "nothing was written" in result.stderr
        assert contents(repo.path) == before, failed
    assert step >= 3
    return result


def test_applying_a_fix(repo, server, sandbox):
    server.on("Objections", objections(claim()))
    edit = {"path": "shop/paging.py", "old": "total // size", "new": "-(-total // size)"}
    server.on("FixReply", {"edits": [edit], "test": ""})
    repo.change({**SHOP, **only("tests"), ".gitattributes": "*.py text eol=crlf"}, FLOORED)
    mine = f"{FLOORED['shop/paging.py']}# uncommitted\n".replace("\n", "\r\n").encode()
    file = repo.write({"shop/paging.py": mine}).path / "shop/paging.py"
    file.chmod(0o600)
    assert repo.json(*MODEL)["findings"][0]["fix"]["proved"]

    assert fail_each_step(repo, "fix", "--apply").exit_code == 0

    assert file.read_bytes() == mine.replace(b"total // size", b"-(-total // size)")
    assert file.stat().st_mode & 0o777 == 0o600


def test_installing_hooks(repo):
    repo.commit({".claude/settings.json": r'{"note": "\ud83d", "disableAllHooks": true}'})
    result = fail_each_step(repo, "init", "--agent", "claude-code")
    assert "disableAllHooks" in result.stdout
    assert json.loads((repo.path / ".claude/settings.json").read_text())["note"] == "\ud83d"


def test_writing_the_workflows(repo):
    repo.commit(SHOP)
    assert fail_each_step(repo, "init", "--action", "owner/demur@v1").exit_code == 0


def test_saving_a_report(repo):
    repo.commit({**only(), "report.json": "the last report"})
    result = fail_each_step(repo, "--no-model", "--output", repo.path / "report.json")
    assert result.exit_code == 0


def test_a_report_can_go_to_a_device(repo):
    repo.commit(only())
    command = [REVIEW, "--no-model", "--format", "json", "--output", "/dev/stdout"]
    assert json.loads(subprocess.check_output(command, cwd=repo.path))["verdict"] == "needs-human"


def test_a_write_that_the_kernel_cuts_short(repo):
    settings = json.dumps({"permissions": {"deny": [f"Bash(tool{n})" for n in range(300)]}})
    repo.commit({".claude/settings.json": settings})
    done = subprocess.run(
        [REVIEW, "init", "--agent", "claude-code"],
        cwd=repo.path,
        capture_output=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},  # a cut .pyc would break later runs
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2048, 2048)),
    )
    assert b"nothing was written" in done.stderr
    assert repo.git("status", "--porcelain") == ""


def test_settings_that_are_not_utf8_are_refused(repo):
    repo.commit({".claude/settings.json": '{"env": {"DATA": "café"}}'.encode("cp1252")})
    assert "not UTF-8" in repo.run("init", "--agent", "claude-code").stderr
    assert repo.git("status", "--porcelain") == ""
