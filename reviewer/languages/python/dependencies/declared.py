"""What a project declares and locks, and how that differs between two snapshots."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from packaging.utils import canonicalize_name

from reviewer.change import Snapshot
from reviewer.change.settings import Table, items, parse, table, value
from reviewer.languages.python.dependencies.requirements import Declared, Manifest, read_manifest
from reviewer.languages.python.file_names import PYTHON_LOCK, is_dependency_file
from reviewer.languages.python.projects.package_tool import workspace_root
from reviewer.util.paths import folder_of, upwards

Pins = dict[str, tuple[str, ...]]


@dataclass(frozen=True)
class Dependencies:
    declared: tuple[Declared, ...]
    locked: Pins
    """A package can have several versions, for different platforms."""
    lock_of: dict[str, str]
    """The file that locks each package."""
    unnamed: dict[str, str]
    """Indexes and unnamed installs, each with its file."""
    files: tuple[str, ...]
    unreadable: dict[str, str]
    """Files that do not parse, or that compute their requirements, each with its blob's id."""
    is_declared: bool
    """Whether some file is meant to list the requirements, even if there are none."""


@dataclass(frozen=True)
class DependencyChange:
    name: str
    before: str
    """Empty if it was added."""
    after: str
    """Empty if it was removed."""
    path: str
    locked: bool = False
    """Whether this is a lock file's pin, and not a declared requirement."""

    @property
    def kind(self) -> str:
        return "added" if not self.before else "changed" if self.after else "removed"

    def __str__(self) -> str:
        if self.locked:
            return f"{self.name} {' -> '.join(filter(None, [self.before, self.after]))}"
        return " -> ".join(filter(None, [self.before, self.after]))


def dependency_folder(path: str) -> str:
    """The folder whose dependencies a manifest or lock file gives."""
    folder = folder_of(path)
    return folder_of(folder) if posixpath.basename(folder) == "requirements" else folder


def read_dependencies(snapshot: Snapshot, folder: str) -> Dependencies:
    """A folder's own, with its workspace's. A folder that has none takes its nearest parent's."""
    paths = next(filter(None, (dependency_files(snapshot, above) for above in upwards(folder))), [])
    if (root := workspace_root(snapshot, folder)) != folder:
        paths = list(dict.fromkeys([*paths, *dependency_files(snapshot, root)]))
    return read_files(snapshot, paths)


def dependency_files(snapshot: Snapshot, folder: str) -> list[str]:
    return [path for path in _all_dependency_files(snapshot) if dependency_folder(path) == folder]


@lru_cache(maxsize=4)
def _all_dependency_files(snapshot: Snapshot) -> list[str]:
    return list(filter(is_dependency_file, snapshot.files))


def read_files(snapshot: Snapshot, paths: Iterable[str]) -> Dependencies:
    """What these files, and the requirement files that they include, declare and lock."""
    manifests: dict[str, Manifest] = {}
    locks: dict[str, Table | None] = {}
    queue = list(paths)
    for path in queue:
        name = posixpath.basename(path)
        if PYTHON_LOCK.fullmatch(name):
            locks[path] = parse(name, snapshot.text(path) or "")
        elif path in snapshot and path not in manifests:
            manifests[path] = read_manifest(snapshot, path)
            queue += manifests[path].includes
    versions, lock_of = defaultdict(set), {}
    for path, data in locks.items():
        for name, version in _pins(data or {}):
            versions[name].add(version)
            lock_of[name] = path
    unreadable = [path for path, manifest in manifests.items() if not manifest.readable]
    unreadable += [path for path, data in locks.items() if data is None]
    return Dependencies(
        declared=tuple(item for manifest in manifests.values() for item in manifest.declared),
        locked={name: tuple(sorted(found)) for name, found in versions.items()},
        lock_of=lock_of,
        unnamed={line: path for path, manifest in manifests.items() for line in manifest.unnamed},
        files=(*manifests, *locks),
        unreadable={path: snapshot.entries[path].blob for path in unreadable},
        is_declared=any(manifest.lists_requirements for manifest in manifests.values()),
    )


def _pins(lock: Table) -> Iterable[tuple[str, str]]:
    """Names and versions, without the repository's own packages."""
    packages = [*items(lock, "package"), *items(lock, "packages")]
    if "_meta" in lock:  # Pipfile.lock
        groups = (table(lock, group) for group in lock if group != "_meta")
        packages = [{**table(group, name), "name": name} for group in groups for name in group]
    for package in packages:
        source = table(package, "source")
        is_local = source.keys() & {"editable", "virtual", "directory"}
        if is_local or source.get("type") == "directory" or value(package, "path"):
            continue
        version = str(value(package, "version") or "").removeprefix("==")
        commit = source.get("resolved_reference") or str(source.get("git", "")).partition("#")[2]
        commit = commit or value(package, "ref") or value(package, "revision")
        if (name := value(package, "name")) and (version or commit):
            pin = f"{version}@{str(commit)[:12]}" if commit else version
            yield canonicalize_name(str(name)), pin


def changed_dependencies(base: Snapshot, head: Snapshot, folder: str) -> list[DependencyChange]:
    """Empty when a manifest changed only in its own version, its settings or its comments."""
    return compare(read_dependencies(base, folder), read_dependencies(head, folder))


def compare(before: Dependencies, after: Dependencies) -> list[DependencyChange]:
    changes = [
        DependencyChange(path, path, "edited, and its requirements cannot be read", path)
        for path, blob in after.unreadable.items()
        if before.unreadable.get(path) != blob
    ]
    old, new = _by_name(before.declared), _by_name(after.declared)
    for name in sorted(old.keys() | new.keys()):
        gone, come = old[name].keys() - new[name].keys(), new[name].keys() - old[name].keys()
        if gone or come:
            path = new[name][min(come)] if come else old[name][min(gone)]
            # If only one of several declarations comes or goes, show them all.
            shown = (gone, come) if gone and come else (old[name], new[name])
            was, now = (" | ".join(sorted(side)) for side in shown)
            changes.append(DependencyChange(name, was, now, path))
    for line in sorted(before.unnamed.keys() - after.unnamed.keys()):
        changes.append(DependencyChange(line, line, "", before.unnamed[line]))
    for line in sorted(after.unnamed.keys() - before.unnamed.keys()):
        changes.append(DependencyChange(line, "", line, after.unnamed[line]))
    for name in sorted(before.locked.keys() | after.locked.keys()):
        was, now = (" | ".join(side.locked.get(name, ())) for side in (before, after))
        if was != now:
            path = after.lock_of.get(name) or before.lock_of[name]
            changes.append(DependencyChange(name, was, now, path, locked=True))
    return changes


def _by_name(declared: Iterable[Declared]) -> defaultdict[str, dict[str, str]]:
    """Each package's requirements as text, with the file that has them."""
    found: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for item in declared:
        found[item.name][str(item)] = item.path
    return found
