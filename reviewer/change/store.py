"""Git, with every write sent to a private folder, so that the user's repository is only read."""

import os
import selectors
import subprocess
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import IO

from reviewer.errors import StepError, UsageError
from reviewer.util.cache import Cache, cache_folder
from reviewer.util.files import write_whole
from reviewer.util.text import decode, digest

GIT_SECONDS = 300.0
_WHY_SLOW = "see whether `git status` ends; a filter or a partial clone's remote may be stuck"
# Settings that would make git write beside the repository, run a hook, or leave files out.
_SETTINGS = (
    "core.splitIndex=false",
    "core.fsmonitor=false",
    "core.hooksPath=/dev/null",
    "core.safecrlf=false",
    "core.commitGraph=false",
    "index.sparse=false",
)
STREAM_LARGE_FILES = "core.bigFileThreshold=8m"
"""Git then neither compares a larger file by line nor holds the file in memory."""
# Git LFS downloads what it lacks, from an address that the change can set. See `lfs.py`.
_WITHOUT_LFS = ("filter.lfs.process=", "filter.lfs.smudge=", "filter.lfs.required=false")


def run_git(
    arguments: Iterable[str],
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    seconds: float | None = None,
) -> subprocess.CompletedProcess[bytes]:
    try:
        command, timeout = ["git", *arguments], seconds or GIT_SECONDS
        return subprocess.run(command, input=stdin, env=env, capture_output=True, timeout=timeout)
    except FileNotFoundError:
        raise UsageError("git is not installed", "install it, or add it to PATH") from None
    except subprocess.TimeoutExpired:
        raise StepError(f"git did not finish in {timeout:g} s", _WHY_SLOW) from None


def _locate(folder: Path, env: Mapping[str, str]) -> list[Path]:
    wanted = ["--show-toplevel", "--absolute-git-dir"]
    wanted += ["--git-path", "objects", "--git-path", "index"]
    done = run_git(["-C", str(folder), "rev-parse", "--path-format=absolute", *wanted], env)
    if done.returncode:
        cause = f"{folder.resolve()} is not in a git checkout: {decode(done.stderr).strip()}"
        raise UsageError(cause, "run it inside one, or give --repo DIR")
    return [Path(path) for path in os.fsdecode(done.stdout).split("\n")[:-1]]


def checkout_of(folder: Path) -> Path:
    return _locate(folder, os.environ)[0]


class Store:
    def __init__(
        self, folder: Path, scratch: Path, *, save: bool = False, parent: "Store | None" = None
    ) -> None:
        """With `save`, new objects outlast this run, and later stores can read them.

        A submodule's store shares the objects of its `parent`.
        """
        # In a git hook, these name the outer repository.
        outer = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR") if parent else ()
        env = {name: value for name, value in os.environ.items() if name not in outer}
        self.root, self.git_dir, self.user_objects, self.user_index = _locate(folder, env)
        self._scratch, self._parent = scratch, parent
        self.saved_objects: Path = cache_folder("objects") / digest(self.root)
        self.own_objects: Path = self.saved_objects if save else scratch / "objects"
        if parent:
            self.saved_objects, self.own_objects = parent.saved_objects, parent.own_objects
        self._env = {
            **env,
            "GIT_OBJECT_DIRECTORY": str(self.own_objects),
            "GIT_DIR": str(self.git_dir),
            "GIT_WORK_TREE": str(self.root),
            "GIT_OPTIONAL_LOCKS": "0",
            "GIT_NO_REPLACE_OBJECTS": "1",
            "GIT_LITERAL_PATHSPECS": "1",
            "GIT_DIFF_OPTS": "",
            "LC_ALL": "C",
        }
        self.cache = Cache(enabled=False)
        """For the results of searches. A review sets it."""
        self._lock = Lock()
        self._readers: dict[str, subprocess.Popen[bytes]] = {}
        self.alternates: list[Path] = []
        self.borrow_objects([self.user_objects, *([] if save else [self.saved_objects])])

    def borrow_objects(self, folders: list[Path]) -> None:
        """Also read the objects in these folders."""
        if self._parent:
            self._parent.borrow_objects(folders)
            return
        with self._lock:
            known = (self.own_objects, *self.alternates)
            if new := [folder for folder in folders if folder not in known and folder.is_dir()]:
                self.alternates += new
                listing = b"".join(bytes(folder) + b"\n" for folder in self.alternates)
                write_whole(self.own_objects / "info/alternates", listing)
                self._stop_readers()

    def submodule(self, path: str) -> "Store | None":
        """The repository that is checked out at a path, if there is one."""
        folder = self.root / path
        if folder.resolve() == folder and (folder / ".git").exists():
            with suppress(UsageError):
                inner = Store(folder, self._scratch, parent=self)
                return inner if inner.root == folder else None
        return None

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        index: Path | None = None,
        work_tree: Path | None = None,
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        env = {**self._env, "GIT_INDEX_FILE": str(index or self.user_index)}
        settings = [*_SETTINGS, f"lfs.storage={self.own_objects / 'lfs'}"]
        if arguments[0] in ("diff-tree", "checkout-index"):
            settings.append(STREAM_LARGE_FILES)
        if work_tree:
            env["GIT_WORK_TREE"] = str(work_tree)
            settings += _WITHOUT_LFS
        options = [word for setting in settings for word in ("-c", setting)]
        done = run_git(["-C", str(work_tree or self.root), *options, *arguments], env, stdin)
        if done.returncode not in ok:
            raise StepError(f"git {arguments[0]} failed: {decode(done.stderr).strip()}")
        return done.stdout

    def line(self, *arguments: str, ok: tuple[int, ...] = (0,)) -> str:
        return decode(self.run(*arguments, ok=ok)).strip()

    def names(
        self,
        *arguments: str,
        stdin: bytes = b"",
        index: Path | None = None,
        ok: tuple[int, ...] = (0,),
    ) -> list[str]:
        """The fields of a command's `-z` output."""
        return os.fsdecode(self.run(*arguments, stdin=stdin, index=index, ok=ok)).split("\0")[:-1]

    @cached_property
    def conversion_settings(self) -> list[str]:
        keys = r"^(core\.(autocrlf|eol|symlinks|attributesfile)$|filter\.)"
        attributes = self.user_objects.parent / "info/attributes"
        own = [decode(attributes.read_bytes())] if attributes.is_file() else []
        return [*self.names("config", "-z", "--get-regexp", keys, ok=(0, 1)), *own]

    @cached_property
    def ignored(self) -> list[str]:
        """The checkout's git-ignored paths. A folder ends with a slash, and is listed alone."""
        flags = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
        return self.names("ls-files", *flags)

    def is_saved(self, commit: str) -> bool:
        """Whether this is a working tree that a hook saved, and no commit of the repository."""
        return self.saved_file(commit).is_file()

    def saved_file(self, object_id: str) -> Path:
        return self.saved_objects / object_id[:2] / object_id[2:]

    def new_index(self) -> Path:
        return self._scratch / f"index-{uuid.uuid4().hex}"

    def read(self, blob: str) -> bytes:
        with self._lock:
            size, stream = self._request(blob)
            return stream.read(size + 1)[:-1]

    def start_of(self, blob: str, length: int) -> bytes:
        with self._lock:
            size, stream = self._request(blob)
            start = stream.read(min(length, size))
            if size > 2**20:
                self._stop_readers()  # quicker than reading the rest
            else:
                stream.read(size + 1 - len(start))
            return start

    def size(self, blob: str) -> int:
        with self._lock:
            return self._request(blob, "--batch-check")[0]

    def write(self, data: bytes) -> str:
        return decode(self.run("hash-object", "-w", "--stdin", stdin=data)).strip()

    def close(self) -> None:
        with self._lock:
            self._stop_readers()

    def _request(self, blob: str, mode: str = "--batch") -> tuple[int, IO[bytes]]:
        """An object's size, and the stream on which `--batch` sends its content and a newline."""
        if mode not in self._readers:
            self._readers[mode] = subprocess.Popen(
                ["git", "-C", self.root, "-c", STREAM_LARGE_FILES, "cat-file", mode],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env=self._env,
            )
        reader = self._readers[mode]
        assert reader.stdin and reader.stdout
        with suppress(BrokenPipeError):
            os.write(reader.stdin.fileno(), f"{blob}\n".encode())
        with selectors.DefaultSelector() as selector:
            selector.register(reader.stdout, selectors.EVENT_READ)
            if not selector.select(GIT_SECONDS):
                self._stop_readers()
                raise StepError(f"git did not answer in {GIT_SECONDS:g} s", _WHY_SLOW)
        header = reader.stdout.readline().split()
        if len(header) != 3:
            raise StepError(f"git cannot read the object {blob}", "run git fetch, then git fsck")
        return int(header[2]), reader.stdout

    def _stop_readers(self) -> None:
        while self._readers:
            with self._readers.popitem()[1] as reader:
                reader.kill()
