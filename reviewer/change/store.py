"""Git, with every write sent to a private folder, so that the user's repository is only read."""

import os
import tempfile
import uuid
from pathlib import Path
from threading import Lock

import git

from reviewer.errors import StepError, UsageError
from reviewer.text import decode

# Settings that would make git write beside the repository, run a hook, or leave files out.
_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "core.commitGraph=false",
    "index.sparse=false",
)


def _locate(folder: Path) -> list[Path]:
    wanted = ["--show-toplevel", "--absolute-git-dir"]
    wanted += ["--git-path", "objects", "--git-path", "index"]
    try:
        paths = git.Git(folder).rev_parse("--path-format=absolute", *wanted)
    except git.CommandError as error:
        cause = f"{folder.resolve()} is not in a git checkout: {_complaint(error.stderr)}"
        raise UsageError(cause, "run it inside one, or give --repo DIR") from None
    return [Path(path) for path in paths.split("\n")]


def checkout_of(folder: Path) -> Path:
    return _locate(folder)[0]


class Store:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.root, self._git_dir, objects, self.user_index = _locate(folder)
        self._scratch = scratch
        (scratch / "objects/info").mkdir(parents=True)
        (scratch / "objects/info/alternates").write_bytes(bytes(objects) + b"\n")
        self._git = git.Git(self.root)
        self._git.update_environment(
            GIT_OBJECT_DIRECTORY=str(scratch / "objects"),
            GIT_DIR=str(self._git_dir),
            GIT_WORK_TREE=str(self.root),
            GIT_OPTIONAL_LOCKS="0",
            GIT_NO_REPLACE_OBJECTS="1",
            GIT_LITERAL_PATHSPECS="1",
            GIT_DIFF_OPTS="",
        )
        self._reading = Lock()

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        index: Path | None = None,
        work_tree: Path | None = None,
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        env = {"GIT_INDEX_FILE": str(index or self.user_index)}
        if work_tree:
            env["GIT_WORK_TREE"] = str(work_tree)
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        with tempfile.TemporaryFile(dir=self._scratch) as source:
            source.write(stdin)
            source.seek(0)
            status, out, err = self._git.execute(
                ["git", "-C", str(work_tree or self.root), *settings, *arguments],
                istream=source,
                env=env,
                with_extended_output=True,
                with_exceptions=False,
                stdout_as_string=False,
                strip_newline_in_stdout=False,
            )
        if status not in ok:
            raise StepError(f"git {arguments[0]} failed: {_complaint(err)}")
        return bytes(out)

    def line(self, *arguments: str, ok: tuple[int, ...] = (0,)) -> str:
        return decode(self.run(*arguments, ok=ok)).strip()

    def names(
        self, *arguments: str, index: Path | None = None, ok: tuple[int, ...] = (0,)
    ) -> list[str]:
        """The fields of a command's `-z` output."""
        return os.fsdecode(self.run(*arguments, index=index, ok=ok)).split("\0")[:-1]

    def new_index(self) -> Path:
        return self._scratch / f"index-{uuid.uuid4().hex}"

    def read(self, blob: str) -> bytes:
        with self._reading:
            return bytes(self._git.get_object_data(blob)[3])

    def start_of(self, blob: str, size: int) -> bytes:
        with self._reading:
            stream = self._git.stream_object_data(blob)[3]
            start = stream.read(size)
            while stream.read(2**20):
                pass
            return bytes(start)

    def size(self, blob: str) -> int:
        with self._reading:
            return self._git.get_object_header(blob)[2]

    def write(self, data: bytes) -> str:
        return decode(self.run("hash-object", "-w", "--stdin", stdin=data)).strip()

    def close(self) -> None:
        self._git.clear_cache()


def _complaint(stderr: str) -> str:
    return stderr.strip().removeprefix("stderr: ").strip("'")
