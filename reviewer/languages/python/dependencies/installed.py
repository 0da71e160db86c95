"""What an environment has installed, and whether that is what a change asks for."""

import re
from collections import defaultdict
from importlib.metadata import Distribution, distributions

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

from reviewer.change import Change
from reviewer.languages.python.dependencies.declared import Dependencies, read_dependencies
from reviewer.languages.python.dependencies.requirements import (
    BUILD,
    CONDA,
    OPTIONAL,
    RUNTIME,
    Declared,
)
from reviewer.languages.python.environment.interpreter import Interpreter


def _installed(python: Interpreter) -> dict[str, Distribution]:
    """Read from the packages' metadata, so that none of their code runs."""
    found: dict[str, Distribution] = {}
    for package in distributions(path=[str(folder) for folder in python.libraries]):
        if name := re.search(r"^Name: (\S+)", _metadata(package), re.MULTILINE):
            found.setdefault(canonicalize_name(name[1]), package)
    return found


def _metadata(package: Distribution) -> str:
    return package.read_text("METADATA") or package.read_text("PKG-INFO") or ""


def installed_versions(python: Interpreter) -> dict[str, str]:
    return {name: package.version for name, package in _installed(python).items()}


def providers(python: Interpreter) -> dict[str, set[str]]:
    """The installed packages that provide each top-level module."""
    found = defaultdict(set)
    for name, package in _installed(python).items():
        listing = f"{package.read_text('top_level.txt') or ''}\n{package.read_text('RECORD') or ''}"
        for module in re.findall(r"^(\w+)(?:$|/|\.py,|[\w.-]*\.so,)", listing, re.MULTILINE):
            found[module].add(name)
    return found


def unmet_requirements(change: Change, folder: str, python: Interpreter) -> list[str]:
    """The requirements and pins that the change brings and the environment does not satisfy."""
    before, after = read_dependencies(change.base, folder), read_dependencies(change.head, folder)
    known = set(map(str, before.declared))
    changed = [item for item in after.declared if str(item) not in known]
    pins = {name: pins for name, pins in after.locked.items() if before.locked.get(name) != pins}
    if not changed and not pins:
        return []
    installed = installed_versions(python)
    in_use = _groups_in_use(before, after, installed, python)
    problems = {}
    for name, allowed in pins.items():
        # A lock also covers other platforms and groups, so a missing package proves nothing.
        versions = [pin.partition("@")[0] for pin in allowed]
        if name in installed and not any(_is_same(installed[name], v) for v in versions):
            wanted = " or ".join(versions)
            problems[name] = f"{name} {wanted} is locked, but {installed[name]} is installed"
    for item in changed:
        if item.group not in in_use or not _applies(item, python):
            continue
        have = installed.get(item.name)
        if have is None:
            # conda also installs what is no Python package, under names of its own.
            if item.group != CONDA and not item.path.endswith("constraints.txt"):
                problems[item.name] = f"{item.requirement} is not installed"
        elif not item.requirement.specifier.contains(have, prereleases=True):
            problems[item.name] = f"{item.requirement} is required, but {have} is installed"
    return [problems[name] for name in sorted(problems)]


def _groups_in_use(
    before: Dependencies, after: Dependencies, installed: dict[str, str], python: Interpreter
) -> set[str]:
    """An optional group is in use if the environment has all that the change kept in it."""
    old = {(item.name, item.group) for item in before.declared}
    members = defaultdict(list)
    for item in after.declared:
        if (item.name, item.group) in old and _applies(item, python):
            members[item.group].append(item.name in installed)
    complete = {group for group, found in members.items() if all(found)}
    return {RUNTIME, CONDA, *complete} - {BUILD, OPTIONAL}


def _applies(item: Declared, python: Interpreter) -> bool:
    major, minor, micro = python.version
    full = f"{major}.{minor}.{micro}"
    environment = {"python_version": f"{major}.{minor}", "python_full_version": full}
    try:
        return not item.requirement.marker or item.requirement.marker.evaluate(environment)
    except (UndefinedComparison, UndefinedEnvironmentName):
        return True


def _is_same(installed: str, locked: str) -> bool:
    try:
        return not locked or Version(installed).public == Version(locked).public
    except InvalidVersion:
        return installed == locked
