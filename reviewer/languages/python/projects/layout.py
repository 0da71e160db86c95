"""The projects of a change's repository, and which of them the change affects."""

import posixpath
import re
from dataclasses import dataclass

from reviewer.change import Change, Snapshot
from reviewer.change.kinds import is_doc, is_python
from reviewer.change.settings import pyproject, value
from reviewer.errors import UsageError
from reviewer.languages.python.imports import own_names
from reviewer.languages.python.projects.folders import (
    find_projects,
    has_own_environment,
    has_own_tests,
)
from reviewer.policy.schema import Policy, ProjectSettings
from reviewer.util.paths import folder_of, is_inside, upwards


@dataclass(frozen=True)
class Layout:
    change: Change
    projects: tuple[ProjectSettings, ...]
    is_discovered: bool
    """False when the policy lists them."""

    def affected(self) -> list[ProjectSettings]:
        """The projects that the change touches, and those that depend on them."""
        if self.is_discovered and len(self.projects) == 1:
            return list(self.projects)
        pending = self._touched()
        found = set(pending)
        while pending:
            dependants = self._dependants(pending.pop()) - found
            found |= dependants
            pending |= dependants
        return [project for project in self.projects if project.path in found]

    def policy_for(self, project: ProjectSettings, policy: Policy) -> Policy:
        """The policy as if it listed the projects, with their suites kept apart."""
        if self.projects == (ProjectSettings(),):
            return policy
        policy = policy.replace(projects=self.projects)
        folders = [other.path for other in self.projects]
        inner = [f for f in folders if f != project.path and is_inside(f, project.path)]
        if not inner or not self.is_discovered:
            return policy
        ignored = [f"--ignore={posixpath.relpath(folder, project.path)}" for folder in inner]
        sides = (self.change.base, self.change.head)
        has_tests = any(has_own_tests(side, project.path, folders) for side in sides)
        tests = policy.tests.replace(
            args=(*policy.tests.args, *ignored), enabled=policy.tests.enabled and has_tests
        )
        return policy.replace(tests=tests)

    def _owner(self, path: str) -> str | None:
        folders = {project.path for project in self.projects}
        return next((folder for folder in upwards(folder_of(path)) if folder in folders), None)

    def _touched(self) -> set[str]:
        touched = set()
        for path in self.change.by_old_path.keys() | self.change.by_new_path.keys():
            owner = self._owner(path)
            touched |= {owner} if owner else set()
            if self.is_discovered and not is_doc(path):
                # Any project may read a file that none owns, or one in a folder above its own,
                # such as a workspace's lock file.
                touched |= {
                    project.path
                    for project in self.projects
                    if not owner or is_inside(project.path, folder_of(path))
                }
        return touched

    def _dependants(self, folder: str) -> set[str]:
        if not self.is_discovered:
            return {project.path for project in self.projects if folder in project.depends_on}
        change = self.change
        # The suite around a project may use it in any way, unless they have different environments.
        is_apart = has_own_environment(change.store.root, folder) and _has_folder(
            change.base, folder
        )
        around = {project.path for project in self.projects if is_inside(folder, project.path)}
        found = set() if is_apart else around
        for side in (change.base, change.head):
            found |= self._declaring(side, folder) | self._using(side, folder)
        return found

    def _declaring(self, side: Snapshot, folder: str) -> set[str]:
        # Slow to import, and a repository with one project never comes here.
        from packaging.utils import canonicalize_name

        from reviewer.languages.python.dependencies.declared import read_dependencies

        settings = pyproject(side, folder)
        name = value(settings, "project", "name") or value(settings, "tool", "poetry", "name")
        wanted = canonicalize_name(str(name or ""))
        return {
            project.path
            for project in self.projects
            if any(item.name == wanted for item in read_dependencies(side, project.path).declared)
        }

    def _using(self, side: Snapshot, folder: str) -> set[str]:
        """The projects that import a module of this one, or that hold a path to its folder."""
        users = set()
        for name in _modules(side, folder) | _as_module(folder):
            pattern = rf"^[[:space:]]*(from|import) (.*, *)?{name}([^[:alnum:]_]|$)"
            owners = {self._owner(p) for p in side.containing(pattern, regex=True) if is_python(p)}
            users |= {owner for owner in owners if owner and name not in _modules(side, owner)}
        if folder != ".":
            name = re.sub(r"[^\w-]", ".", posixpath.basename(folder))
            paths = side.containing(rf"""(\.\./|/ ["']){name}([/"']|$)""", regex=True)
            paths += side.containing(folder) if "/" in folder else []
            users |= {owner for p in paths if not is_doc(p) and (owner := self._owner(p))}
        return users


def _as_module(folder: str) -> set[str]:
    """The name by which code above a project could import it."""
    name = folder.replace("/", ".")
    return {name} if all(part.isidentifier() for part in name.split(".")) else set()


def _modules(side: Snapshot, folder: str) -> set[str]:
    """The top-level names that a project's source provides, namespace packages included."""
    source = posixpath.normpath(f"{folder}/src")
    inner = (path.removeprefix(f"{source}/") for path in side.files if is_inside(path, source))
    namespaces = {path.partition("/")[0] for path in inner if is_python(path)}
    return {*own_names(side, [folder, source]), *filter(str.isidentifier, namespaces)}


def find_layout(change: Change, policy: Policy) -> Layout:
    if policy.projects:
        for project in policy.projects:
            _require_folder(change, project.path)
        listed = [project.path for project in policy.projects]
        # The policy cannot know where the change has moved a project to.
        is_moved = not all(_has_folder(change.head, folder) for folder in listed)
        moved = [ProjectSettings(path=f) for f in _added(change, listed)] if is_moved else []
        return Layout(change, (*policy.projects, *moved), is_discovered=False)
    # The base decides, so a change cannot leave a suite by adding or removing a manifest.
    folders = find_projects(change.base, change.store.root)
    if folders == ["."] and not has_own_tests(change.base, ".", folders):
        folders = find_projects(change.head, change.store.root)
    elif any(file.old_path != file.new_path for file in change.files):
        folders += _added(change, folders)
    return Layout(change, tuple(ProjectSettings(path=f) for f in folders), is_discovered=True)


def _added(change: Change, known: list[str]) -> list[str]:
    """The head's projects in folders that the change creates, and the root if it gains tests."""
    return [
        folder
        for folder in find_projects(change.head, change.store.root)
        if folder not in known
        and (folder == "." or not _has_folder(change.base, folder))
        and has_own_tests(change.head, folder, known)
    ]


def _has_folder(snapshot: Snapshot, folder: str) -> bool:
    return folder == "." or any(is_inside(path, folder) for path in snapshot.entries)


def _require_folder(change: Change, folder: str) -> None:
    if not any(_has_folder(side, folder) for side in (change.tip, change.base, change.head)):
        found = ", ".join(find_projects(change.tip, change.store.root))
        raise UsageError(
            f"the policy's [[projects]] names {folder!r}, and the repository has no such folder",
            f"correct the path (the projects here seem to be: {found}); to try the corrected"
            " policy before it is merged, give it to --policy",
        )
