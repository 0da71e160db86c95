"""Which folders of a repository are Python projects, each with a test suite of its own."""

import posixpath
import re
from fnmatch import fnmatchcase
from pathlib import Path

from reviewer.change import Snapshot
from reviewer.change.kinds import is_python
from reviewer.change.settings import load, pyproject, value
from reviewer.languages.python.file_names import is_named_as_test
from reviewer.languages.python.projects.package_tool import workspace_root
from reviewer.util.paths import folder_of, is_inside, join, upwards

_PACKAGE_FILES = ("pyproject.toml", "setup.py", "setup.cfg")
_APPLICATION_FILES = ("manage.py", "requirements.txt", "Pipfile", "environment.yml")
_PYTEST_SECTIONS = {
    "pytest.toml": ("pytest",),
    ".pytest.toml": ("pytest",),
    "pytest.ini": ("pytest",),
    ".pytest.ini": ("pytest",),
    "pyproject.toml": ("tool", "pytest"),
    "tox.ini": ("pytest",),
    "setup.cfg": ("tool:pytest",),
}
_MARKERS = {*_PACKAGE_FILES, *_APPLICATION_FILES, *_PYTEST_SECTIONS}
# A manifest in one of these is test data, a sample, a template or someone else's code.
_SAMPLE = re.compile(
    r"(^|/)(\.|_?(tests?|testing|test[-_]?data|fixtures?|docs?|examples?|samples?|templates?"
    r"|vendor(ed)?|third[-_]party|node_modules|site-packages)(/|$)|[^/]*\{[{%])"
)


def find_projects(snapshot: Snapshot, checkout: Path | None = None) -> list[str]:
    """Their folders, outer before inner. `["."]` if there is none below the root.

    A sample counts only if it has an environment in `checkout`, which shows that it is worked on.
    """
    folders = {folder_of(path) for path in snapshot.files if path.rpartition("/")[2] in _MARKERS}
    in_use = {f for f in folders if checkout and has_own_environment(checkout, f)}
    samples = {f for f in folders - in_use if _SAMPLE.search(f) and not _is_member(snapshot, f)}
    candidates = [folder for folder in folders - samples - {"."} if _is_candidate(snapshot, folder)]
    projects = ["."]
    for folder in sorted(candidates, key=lambda folder: (folder.count("/"), folder)):
        outer = next(above for above in upwards(folder) if above in projects)
        others = [other for other in candidates if other != outer and is_inside(other, outer)]
        if not _is_tested_by(snapshot, folder, outer, others):
            projects.append(folder)
    if len(projects) > 1 and not has_own_tests(snapshot, ".", projects):
        projects.remove(".")
    return projects


def has_own_tests(snapshot: Snapshot, folder: str, projects: list[str]) -> bool:
    """Whether a folder has tests outside the projects that lie in it."""
    inner = [other for other in projects if other != folder and is_inside(other, folder)]
    any_file_may_hold = re.search("doctest|python_files", str(pytest_settings(snapshot, folder)))
    return any(
        is_inside(path, folder) and not any(is_inside(path, other) for other in inner)
        for path in filter(is_python if any_file_may_hold else is_named_as_test, snapshot.files)
    )


def has_own_environment(checkout: Path, folder: str) -> bool:
    return (checkout / folder / ".venv/bin/python").exists()


def pytest_settings(snapshot: Snapshot, folder: str) -> object:
    """The section that pytest would read in a folder, or None."""
    for name, keys in _PYTEST_SECTIONS.items():
        if join(folder, name) in snapshot:
            section = value(load(snapshot, join(folder, name)), *keys)
            if section is not None or "pytest" in name:
                return value(section, "ini_options") or section or {}
    return None


def _is_candidate(snapshot: Snapshot, folder: str) -> bool:
    sources = [path for path in snapshot.files if is_inside(path, folder) and is_python(path)]
    if not sources:
        return False
    if _is_package(snapshot, folder) or pytest_settings(snapshot, folder) is not None:
        return True
    if _is_imported_from_above(snapshot, folder, sources):
        return False
    if join(folder, "manage.py") in snapshot:
        return True
    is_marked = any(join(folder, name) in snapshot for name in _APPLICATION_FILES)
    is_module = join(folder, "__init__.py") in snapshot
    return is_marked and not is_module and any(map(is_named_as_test, sources))


def _is_package(snapshot: Snapshot, folder: str) -> bool:
    settings = pyproject(snapshot, folder)
    if settings.keys() & {"project", "build-system"} or value(settings, "tool", "poetry"):
        return True
    # Any package may have a module named setup.py.
    return "setuptools" in (snapshot.text(join(folder, "setup.py")) or "")


def _is_member(snapshot: Snapshot, folder: str) -> bool:
    return join(folder, "pyproject.toml") in snapshot and workspace_root(snapshot, folder) != folder


def _is_imported_from_above(snapshot: Snapshot, folder: str, sources: list[str]) -> bool:
    """Whether code in `backend/` says `import backend.x`, and so has to run from further up."""
    name = posixpath.basename(folder)
    if not name.isidentifier() or any(f"/{name}/" in path[len(folder) :] for path in sources):
        return False
    importers = snapshot.containing(rf"^(from|import) {name}\.", regex=True)
    return not set(importers).isdisjoint(sources)


def _is_tested_by(snapshot: Snapshot, folder: str, outer: str, inner: list[str]) -> bool:
    """Whether a folder's tests belong to the suite of the project around it."""
    own_lock = any(join(folder, f"{tool}.lock") in snapshot for tool in ("uv", "poetry", "pdm"))
    if own_lock or pytest_settings(snapshot, folder) is not None:
        return False
    settings = pytest_settings(snapshot, outer)
    tests = [path for path in snapshot.files if is_inside(path, folder) and is_named_as_test(path)]
    if settings is None:
        stands_alone = bool(tests) and _is_package(snapshot, folder)
        return has_own_tests(snapshot, outer, inner) and not stands_alone
    listed = value(settings, "testpaths") or "."
    globs = map(str, listed if isinstance(listed, list) else str(listed).split())
    roots = [join(outer, glob) for glob in globs]
    return all(
        any(fnmatchcase(part, root) for part in upwards(path) for root in roots) for path in tests
    )
