"""Imports that the project's declared dependencies do not provide."""

import ast
import re
import sys
from collections.abc import Iterator
from functools import cached_property

from packaging.utils import canonicalize_name

from reviewer.change import Snapshot
from reviewer.change.kinds import is_python
from reviewer.findings import Finding
from reviewer.languages.python.dependencies.declared import Dependencies, read_dependencies
from reviewer.languages.python.dependencies.installed import installed_versions, providers
from reviewer.languages.python.environment.prepared import python_of
from reviewer.languages.python.imports import required_imports, top_names
from reviewer.languages.python.nodes import module
from reviewer.project import Project
from reviewer.util.paths import folder_of, upwards

# The programs that run a project's scripts bring these with them.
_FROM_TOOLS = {"pytest", "_pytest", "setuptools", "nox", "invoke", "sphinx", "_typeshed"}
# For a package that is not installed, only its name tells which module it provides.
_UNLIKE_NAMES = {
    "PIL": "pillow",
    "bs4": "beautifulsoup4",
    "cv2": "opencv",
    "MySQLdb": "mysqlclient",
    "sklearn": "scikitlearn",
    "skimage": "scikitimage",
}


def undeclared_imports(project: Project) -> list[Finding]:
    """Modules that the head imports without declaring, where the base did not."""
    return list(_Imports(project).findings())


class _Imports:
    def __init__(self, project: Project) -> None:
        self.project, self.change = project, project.change
        self.standard = {*sys.stdlib_module_names, *python_of(project).standard_modules, "__main__"}
        self._dependencies: dict[tuple[str, str], Dependencies] = {}
        self._own: dict[str, bool] = {}

    def findings(self) -> Iterator[Finding]:
        head, reported = self.change.head, set()
        for path, name, line in self._suspects():
            if name in reported or not self._is_undeclared(head, path, name):
                continue
            reported.add(name)
            base_uses = self._uses(self.change.base, name)
            if not any(self._is_undeclared(self.change.base, p, name) for p, _, _ in base_uses):
                yield self._finding(path, name, line)

    def _suspects(self) -> Iterator[tuple[str, str, int]]:
        """The imports on added lines, and those of a package that is no longer declared."""
        head = self.change.head
        for file in self.project.files:
            if file.added and is_python(file.path):
                for name, line in _required_names(module(head, file.path)):
                    if line in file.added:
                        yield file.path, name, line
        before, after = (self._declared(s, self.project.path) for s in (self.change.base, head))
        for package in sorted(before - after):
            provided = [name for name, packages in self._providers.items() if package in packages]
            for name in provided or [package.replace("-", "_")]:
                yield from self._uses(head, name)

    def _uses(self, side: Snapshot, name: str) -> Iterator[tuple[str, str, int]]:
        for path in filter(self.project.holds, side.containing(name)):
            for imported, line in _required_names(module(side, path)):
                if imported == name:
                    yield path, name, line

    def _is_undeclared(self, side: Snapshot, path: str, name: str) -> bool:
        if name in self.standard or name in _FROM_TOOLS or self._is_own(name):
            return False
        if "# /// script" in (side.text(path) or ""):  # it lists its own dependencies
            return False
        found = [self._read(side, folder) for folder in upwards(folder_of(path))]
        if any(d.unreadable for d in found) or not any(d.is_declared for d in found):
            return False
        declared = {item.name for dependencies in found for item in dependencies.declared}
        if declared & self._providers.get(name, set()):
            return False
        # An installed package says what it provides, unless it only stands for other packages.
        provide_code = set().union(*self._providers.values())
        return not any(_looks_like(name, package) for package in declared - provide_code)

    def _finding(self, path: str, name: str, line: int) -> Finding:
        if packages := sorted(self._providers.get(name, ())):
            version = installed_versions(python_of(self.project))[packages[0]]
            why = f"it comes from {packages[0]} {version}, which happens to be installed here"
            advice = f"Declare {packages[0]} as a dependency, or do without it."
        else:
            why = "no installed package provides it either"
            advice = f"Make sure that a package provides {name}, then declare and install it."
        return Finding(
            source="dependencies",
            rule="undeclared-import",
            severity="high",
            path=path,
            line=line,
            message=f"{name} is imported, but is not a declared dependency; {why}",
            excerpt=self.change.head.lines(path)[line - 1],
            advice=advice,
        ).identified("undeclared-import", name)

    def _read(self, side: Snapshot, folder: str) -> Dependencies:
        if (side.id, folder) not in self._dependencies:
            self._dependencies[side.id, folder] = read_dependencies(side, folder)
        return self._dependencies[side.id, folder]

    def _declared(self, side: Snapshot, folder: str) -> set[str]:
        return {item.name for item in self._read(side, folder).declared}

    @cached_property
    def _providers(self) -> dict[str, set[str]]:
        return providers(python_of(self.project))

    def _is_own(self, name: str) -> bool:
        """Whether the repository could provide a name, whichever folders are on the path."""
        if name not in self._own:
            sides = (self.change.head, self.change.base)
            paths = (path for side in sides for path in side.entries if name in path)
            is_copied = name in python_of(self.project).copied
            self._own[name] = is_copied or any(self._provides(path, name) for path in paths)
        return self._own[name]

    def _provides(self, path: str, name: str) -> bool:
        parts = path.split("/") if re.search(r"\.(pyi?|pyx|so|proto)$|^[^.]*$", path) else []
        above = (parts[:depth] for depth, part in enumerate(parts) if part.split(".")[0] == name)
        # `app/redis.py` is `app.redis`, and does not stand in for an installed redis.
        in_package = (bool(f) and "/".join([*f, "__init__.py"]) in self.change.head for f in above)
        return any(not (inside and name in self._providers) for inside in in_package)


def _looks_like(module_name: str, package: str) -> bool:
    name = canonicalize_name(_UNLIKE_NAMES.get(module_name, module_name)).replace("-", "")
    return name in package.replace("-", "") or package.replace("-", "") in name


def _required_names(tree: ast.Module) -> Iterator[tuple[str, int]]:
    return ((name, node.lineno) for node in required_imports(tree) for name in top_names(node))
