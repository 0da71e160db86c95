"""Throwaway trees of one project, and the commands that run in them."""

import os
import posixpath
import re
import shutil
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from reviewer.cache import Cache
from reviewer.change import Change, FileChange, Snapshot
from reviewer.change.worktree import built_modules
from reviewer.errors import StepError
from reviewer.execution.interpreter import KIT, Interpreter
from reviewer.execution.process import Processes, Ran
from reviewer.execution.roots import import_roots
from reviewer.execution.sandbox import Sandbox
from reviewer.policy.schema import Policy, Project
from reviewer.text import digest, stable

T = TypeVar("T")

_PASSED_ON = ("LANG", "LC_ALL", "LC_CTYPE", "TZ", "CI", "LD_LIBRARY_PATH")


@dataclass(frozen=True)
class Tree:
    snapshot: Snapshot
    folder: Path
    """Where its files are, as we see them."""
    root: Path
    """Where its commands see them: in a sandbox, at the checkout's path."""
    io: Path
    """A folder for results, at the same path for us and for its commands."""
    tmp: Path
    roots: tuple[str, ...]

    def relative(self, path: str, cwd: str = ".") -> str | None:
        """A path that a tool reported, from the repository's root. None if it lies outside."""
        full = Path(os.path.normpath(self.root / cwd / path))
        return full.relative_to(self.root).as_posix() if full.is_relative_to(self.root) else None

    def read(self, path: Path, limit: int = 256 * 2**20) -> bytes | None:
        """A file that a command wrote. A link, which could lead anywhere, does not count."""
        if path.resolve() != path or not path.is_file() or path.stat().st_size > limit:
            return None
        return path.read_bytes()


@dataclass(frozen=True)
class Workspace:
    change: Change
    policy: Policy
    project: Project
    python: Interpreter
    ours: Interpreter
    """Demur's own interpreter, for the tools that the project lacks."""
    sandbox: Sandbox
    cache: Cache
    processes: Processes
    scratch: Path
    _once: dict[object, Future[Any]] = field(default_factory=dict, init=False)
    _lock: Lock = field(default_factory=Lock, init=False)

    @property
    def checkout(self) -> Path:
        return self.change.store.root

    @cached_property
    def files(self) -> tuple[FileChange, ...]:
        """The changed files that this project holds, less those of projects nested in it."""
        inner = [
            p for p in self.policy.projects if p != self.project and self.project.holds(p.path)
        ]
        return tuple(
            file
            for file in self.change.files
            if any(self.project.holds(path or "") for path in (file.old_path, file.new_path))
            and not any(project.holds(file.path) for project in inner)
        )

    def once(self, key: object, compute: Callable[[], T]) -> T:
        """Compute a value one time in a review, however many threads ask for it."""
        with self._lock:
            first = key not in self._once
            future: Future[T] = self._once.setdefault(key, Future())
        if first:
            try:
                future.set_result(compute())
            except BaseException as error:
                future.set_exception(error)
        return future.result()

    def has_computed(self, key: object) -> bool:
        return key in self._once and self._once[key].done()

    @property
    def fingerprint(self) -> str:
        """All that a result depends on besides the trees. It belongs in every cache key."""
        return self.once("fingerprint", self._fingerprint)

    def _fingerprint(self) -> str:
        built = [(path, (self.checkout / path).stat().st_mtime_ns) for path in self._built]
        return digest(
            self.python.fingerprint(self.checkout),
            self.ours.fingerprint(self.checkout),
            self.policy.model_dump(exclude={"reviewer", "github", "block"}),
            [os.getenv(n) for n in (*_PASSED_ON, "PYTHONPATH", *self.policy.tests.env)],
            [self.checkout, self.project.path, built, bool(self.sandbox)],
        )

    @property
    def _built(self) -> list[str]:
        paths = self.change.head.entries.keys() | self.change.base.entries.keys()
        packages = {posixpath.dirname(path) for path in paths if path.endswith("/__init__.py")}
        found = self.once("built", lambda: built_modules(self.change.store, packages))
        # A file that either side tracks is part of the change, even if the checkout ignores it.
        return [path for path in found if path not in paths]

    @property
    def _search_path(self) -> list[Path]:
        folders = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        return [Path(folder).resolve() for folder in folders if folder]

    def tree(self, snapshot: Snapshot) -> Tree:
        """A fresh copy of a snapshot on disk."""
        home = Path(tempfile.mkdtemp(prefix="tree-", dir=self.scratch))
        folder = home / "tree" / self.checkout.name
        snapshot.check_out(folder)
        for path in self._built:
            target = folder / path
            if target.resolve() == target and not target.exists():
                target.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(self.checkout / path, target)
        for name in ("io", "tmp/home"):
            (home / name).mkdir(parents=True)
        changed = [file.path for file in self.change.files]
        roots = import_roots(
            snapshot, self.project.path, self.python, self.checkout, changed, self._search_path
        )
        root = self.checkout if self.sandbox else folder
        return Tree(snapshot, folder, root, home / "io", home / "tmp", tuple(roots))

    def discard(self, tree: Tree) -> None:
        """Free a tree's space before the review ends."""
        shutil.rmtree(tree.io.parent, ignore_errors=True)

    def import_path(self, tree: Tree) -> list[str]:
        outside = [f for f in self._search_path if not f.is_relative_to(self.checkout)]
        return [str(folder) for folder in (*(tree.root / root for root in tree.roots), *outside)]

    def run(
        self,
        tree: Tree,
        command: Sequence[str | Path],
        *,
        cwd: str | None = None,
        env: Mapping[str, str] | None = None,
        pass_env: Iterable[str] = (),
        network: bool = False,
        seconds: float | None = None,
        memory_mb: int | None = None,
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
        stdout: Path | None = None,
    ) -> Ran:
        """Run a command in a tree, with no variable of ours but those that `pass_env` names."""
        if not self.sandbox and self.policy.sandbox.mode == "required":
            cause = f"the policy requires a sandbox, and {self.sandbox.why_not}"
            raise StepError(cause, 'install bubblewrap, or set sandbox.mode = "auto"')
        where = cwd or self.project.path
        if not (tree.folder / where).is_dir():
            raise StepError(f"the folder {where} is not in the tree", "correct it in the policy")
        words = [str(word) for word in command]
        if self.sandbox:
            extra = [self.checkout / Path(m).expanduser() for m in self.policy.sandbox.mounts]
            extra += [f for f in self._search_path if not f.is_relative_to(self.checkout)]
            words[:0] = self.sandbox.wrap(
                tree=tree.folder,
                checkout=self.checkout,
                cwd=tree.root / where,
                tmp=tree.tmp,
                readable=[*self.python.mounts(self.checkout), KIT, *extra, *readable],
                writable=[tree.io, *writable],
                network=network,
            )
        return self.processes.run(
            words,
            cwd=tree.folder / where,
            env={**self._environment(tree, pass_env), **(env or {})},
            seconds=seconds or self.policy.limits.check_seconds,
            file_mb=self.policy.limits.written_file_mb,
            memory_mb=memory_mb,
            stdout=stdout,
        )

    def _environment(self, tree: Tree, names: Iterable[str]) -> dict[str, str]:
        tmp = Path("/tmp") if self.sandbox else tree.tmp
        env = {
            "PATH": f"{self.python.executable.parent}:{os.environ.get('PATH', os.defpath)}",
            "HOME": str(tmp / "home"),
            "TMPDIR": str(tmp),
            "LANG": "C.UTF-8",
            "COLUMNS": "120",
            "PYTHONHASHSEED": "0",
        }
        if self.python.user_base:
            env["PYTHONUSERBASE"] = str(self.python.user_base)
        return env | {n: os.environ[n] for n in (*_PASSED_ON, *names) if n in os.environ}

    def tidy(self, text: str) -> str:
        """A tool's words, without this machine's paths or anything else that varies by run."""
        home = re.escape(str(self.scratch)) + r"/tree-\w+"
        text = re.sub(f"{home}/tree/{re.escape(self.checkout.name)}", str(self.checkout), text)
        text = re.sub(f"{home}/(tmp|io)", "<tmp>", text)
        for prefix in self.python.prefixes:
            text = text.replace(f"{prefix}/lib/", "<python>/lib/")
        checkout = r"(?<![\w./-])" + re.escape(str(self.checkout))
        return stable(re.sub(rf"{checkout}(?![\w.-])", ".", re.sub(f"{checkout}/", "", text)))
