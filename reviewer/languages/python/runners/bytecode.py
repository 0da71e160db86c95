"""Reusing compiled bytecode between trees, so that pytest need not rewrite every test again.

A run could leave any code in a `.pyc` file, so only the names of its files are used. What is kept
is compiled from the snapshot, by a process that imports nothing of the project's. Python checks
each file against its source's time, which we derive from the content.
"""

import io
import json
import os
import posixpath
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from reviewer.errors import StepError
from reviewer.execution.trees import Tree
from reviewer.languages.python.environment.interpreter import PLUGINS
from reviewer.languages.python.environment.prepared import python_of
from reviewer.project import Project
from reviewer.util.files import write_whole

FEWEST_FILES, _FEWEST_BYTES = 10, 30_000
"""A process is worth this many files, or this much of the tests, which are slow to rewrite."""


class Bytecode:
    def __init__(self, project: Project) -> None:
        self._host, self._trees, self._executor = project.host, project.trees, project.executor
        self._python = python_of(project)

    def restore(self, tree: Tree) -> None:
        for path, data in self._kept(tree).items():
            file = tree.folder / path
            if data and path not in tree.snapshot.entries and not file.parent.is_symlink():
                with suppress(OSError):
                    file.parent.mkdir(exist_ok=True)
                    with file.open("xb") as stream:
                        stream.write(data)

    def update(self, used: Tree) -> None:
        """Compile the files that a run has imported."""
        if not (archive := self._archive(used)):
            return
        kept = self._kept(used)
        missing = [path for path in _compiled_in(used) if path not in kept]
        sizes = (used.snapshot.size(_source(path)) for path in missing if "-pytest-" in path)
        if len(missing) >= FEWEST_FILES or sum(sizes) >= _FEWEST_BYTES:
            with suppress(OSError, StepError, UnicodeError):
                kept |= self._compile(used, missing)
                with ZipFile(content := io.BytesIO(), "w") as files:
                    for path, data in kept.items():
                        files.writestr(f"{used.snapshot.versions[_source(path)]}/{path}", data)
                write_whole(archive, content.getvalue())

    def _archive(self, tree: Tree) -> Path | None:
        # Bytecode records its file's path, which is the same from run to run only with mounts.
        if not self._host.sandbox.has_namespaces:
            return None
        key = [tree.root, self._executor.folder, tree.snapshot.conversions]
        folder = self._host.cache.folder(["bytecode without warnings", *key])
        return folder and folder / "bytecode.zip"

    def _kept(self, tree: Tree) -> dict[str, bytes]:
        """The bytecode of each source in this tree. A source that did not compile has none."""
        if archive := self._archive(tree):
            with suppress(OSError, ValueError, BadZipFile), ZipFile(archive) as files:
                names = (name.split("/", 1) for name in files.namelist())
                return {
                    path: files.read(f"{version}/{path}")
                    for version, path in names
                    if tree.snapshot.versions.get(_source(path)) == version
                }
        return {}

    def _compile(self, used: Tree, paths: list[str]) -> dict[str, bytes]:
        sources, python = set(map(_source, paths)), self._python
        tree = self._trees.fresh(used.snapshot.only(sources))
        try:
            files = {str(tree.root / path): str(tree.root / _source(path)) for path in paths}
            job = {"libraries": list(map(str, python.libraries)), "files": files}
            (tree.io / "job").write_text(json.dumps(job))
            script = PLUGINS / "demur_compile.py"
            command: list[str | Path] = [python.executable, "-I", "-S", script, tree.io / "job"]
            done = self._executor.run(tree, command, cwd=".")
            if done.code != 0:
                raise StepError(f"the compiler {done.ending}")
            return {path: tree.read(tree.folder / path) or b"" for path in paths}
        finally:
            self._trees.discard(tree)


def _source(compiled: str) -> str:
    """`a/b.py` for `a/__pycache__/b.cpython-312.pyc`."""
    folder, _, name = compiled.rpartition("__pycache__/")
    return f"{folder}{name.partition('.')[0]}.py"


def _compiled_in(tree: Tree) -> list[str]:
    found = []
    for folder in ("", *tree.snapshot.folders):
        cache = posixpath.join(folder, "__pycache__")
        with suppress(OSError):
            found += [f"{cache}/{name}" for name in os.listdir(tree.folder / cache)]
    return [path for path in found if path.endswith(".pyc") and _source(path) in tree.snapshot]
