"""Turning the index or the working tree into a git tree, through a copy of the index."""

import os
import shutil
from pathlib import Path

from reviewer.change.store import Store
from reviewer.errors import UsageError
from reviewer.findings import Unreviewed
from reviewer.text import decode

_TOOL_LITTER = ("__pycache__/", ".mypy_cache/", ".pytest_cache/", ".ruff_cache/")


def capture(store: Store, *, staged: bool) -> tuple[str, list[Unreviewed]]:
    """The tree's id, and what was left out of it."""
    index = store.new_index()
    if store.user_index.exists():
        # Git compares the index's own time with its files' to notice a very recent edit.
        shutil.copy2(store.user_index, index)
    skipped = []
    if not staged:
        store.run("add", "--update", index=index)
        skipped = _add_untracked(store, index)
    elif store.run("ls-files", "--unmerged", index=index):
        raise UsageError("the index has unresolved conflicts", "resolve and stage them first")
    return decode(store.run("write-tree", index=index)).strip(), skipped


def _add_untracked(store: Store, index: Path) -> list[Unreviewed]:
    litter = [f"--exclude={pattern}" for pattern in _TOOL_LITTER]
    paths = store.names("ls-files", "-z", "--others", "--exclude-standard", *litter, index=index)
    skipped = {path: "nested repository" for path in paths if path.endswith("/")}
    for path in paths:
        if path.endswith("/pyvenv.cfg") and _is_environment(store.root / path):
            skipped[path.removesuffix("pyvenv.cfg")] = "virtual environment"
    wanted = "".join(f"{path}\0" for path in paths if not path.startswith(tuple(skipped)))
    store.run("update-index", "--add", "-z", "--stdin", stdin=os.fsencode(wanted), index=index)
    return [Unreviewed(path=path.rstrip("/"), reason=why) for path, why in skipped.items()]


def _is_environment(marker: Path) -> bool:
    return (marker.parent / "bin/python").exists() and not (marker.parent / "__init__.py").exists()


def built_modules(store: Store, packages: set[str]) -> list[str]:
    """Ignored modules inside packages, such as a generated `_version.py` or a built extension."""
    found = []
    ignored = ("--others", "--ignored", "--exclude-standard", "--directory")
    for path in store.names("ls-files", "-z", *ignored):
        folder, name = os.path.split(path.rstrip("/"))
        if folder not in packages or name == "__pycache__":
            continue
        on_disk = store.root / path
        for file in sorted(on_disk.rglob("*")) if path.endswith("/") else [on_disk]:
            is_module = file.suffix in (".py", ".pyi", ".so") and file.name != "conftest.py"
            if is_module and file.is_file() and not file.is_symlink():
                found.append(file.relative_to(store.root).as_posix())
    return found
