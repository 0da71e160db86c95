"""The folders of a tree that its packages are imported from."""

import posixpath
from collections.abc import Iterable
from pathlib import Path

from reviewer.change import Snapshot
from reviewer.change.kinds import is_source
from reviewer.execution.interpreter import Interpreter


def package_root(snapshot: Snapshot, path: str) -> tuple[str, str]:
    """The folder above a module's outermost package, and that package's (or module's) name."""
    folder, name = posixpath.split(path)
    while folder and f"{folder}/__init__.py" in snapshot:
        folder, name = posixpath.split(folder)
    return folder or ".", name.split(".")[0]


def import_roots(
    snapshot: Snapshot,
    project: str,
    python: Interpreter,
    checkout: Path,
    changed: Iterable[str],
    search_path: Iterable[Path],
) -> list[str]:
    """Relative to the tree, in the order in which Python should try them."""
    roots = [
        folder.resolve().relative_to(checkout).as_posix()
        for folder in (*search_path, *python.path)
        if folder not in python.libraries and folder.resolve().is_relative_to(checkout)
    ]
    source = posixpath.normpath(f"{project}/src")
    if f"{source}/__init__.py" not in snapshot and snapshot.files_in(f"{source}/"):
        roots.append(source)
    roots.append(project)
    for path in filter(is_source, changed):
        root, name = package_root(snapshot, path)
        if name in python.copied:
            roots.append(root)
    return list(dict.fromkeys(roots))


def own_names(snapshot: Snapshot, roots: Iterable[str]) -> list[str]:
    """The top-level packages and modules that the tree provides."""
    prefixes = ["" if root == "." else f"{root}/" for root in roots]
    names = set()
    for prefix in prefixes:
        inside = snapshot.files_in(prefix)
        for path in (p for p in inside if p.endswith("/__init__.py") or p.rfind("/") < len(prefix)):
            name = path.removeprefix(prefix).removesuffix(".py").removesuffix("/__init__")
            if name.isidentifier() and is_source(path):
                names.add(name)
    # Python gives these names to the running program and to packages. No import finds them by path.
    return sorted(names - {"__main__", "__init__"})
