"""Carrying compiled bytecode from one tree to the next, which spares pytest its rewriting.

Python checks each file against its source's time, and that time is drawn from the content.
"""

import posixpath
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from reviewer.cache import write_whole
from reviewer.execution.workspace import Tree, Workspace


def _places(workspace: Workspace, tree: Tree) -> list[tuple[Path, Path]]:
    # Bytecode records its file's path, which is the same from run to run only in a sandbox.
    kept = workspace.cache.folder(["bytecode", workspace.checkout]) if workspace.sandbox else None
    folders = {posixpath.dirname(path) for path in tree.snapshot.files if path.endswith(".py")}
    return [(tree.folder / f / "__pycache__", kept / f) for f in folders] if kept else []


def restore(workspace: Workspace, tree: Tree) -> None:
    for inside, kept in _places(workspace, tree):
        if inside.resolve() == inside and not inside.exists():
            for file in kept.glob("*.pyc"):
                with suppress(OSError):
                    checksum, data = (content := file.read_bytes())[:32], content[32:]
                    if checksum == sha256(data).digest():
                        inside.mkdir(exist_ok=True)
                        (inside / file.name).write_bytes(data)


def keep(workspace: Workspace, tree: Tree) -> None:
    for inside, kept in _places(workspace, tree):
        for file in inside.glob("*.pyc"):
            with suppress(OSError):
                if data := tree.read(file):
                    write_whole(kept / file.name, sha256(data).digest() + data)
