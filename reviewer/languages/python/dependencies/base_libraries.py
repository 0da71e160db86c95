"""The base's own versions of the packages that a change alters, installed with uv.

The project's environment has the head's versions. With those, the base would fail wherever a new
version breaks a test, and the failure would look old.
"""

import tempfile
from pathlib import Path

from packaging.requirements import Requirement

from reviewer.errors import StepError
from reviewer.execution.environment import BaseLibraries
from reviewer.languages.python.dependencies.declared import changed_dependencies, read_dependencies
from reviewer.languages.python.dependencies.indexes import find_sources
from reviewer.languages.python.dependencies.wheels import install_wheels
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.project import Project


def base_libraries(project: Project, python: Interpreter) -> BaseLibraries:
    change = project.change
    if not (changed := changed_dependencies(change.base, change.head, project.path)):
        return BaseLibraries(None)
    base = read_dependencies(change.base, project.path)
    wanted, doubt = [], None
    for name in dict.fromkeys(item.name for item in changed):
        declared = [item.requirement for item in base.declared if item.name == name]
        if len(versions := base.locked.get(name, ())) == 1:
            wanted.append(f"{name}=={versions[0]}")
            continue
        wanted += [str(requirement) for requirement in declared if not requirement.url]
        # A package that the change adds has no other version to compare with.
        if (declared or versions) and not any(map(_is_exact, declared)):
            doubt = f"the base does not pin one version of {name}"
    if not wanted:
        return BaseLibraries(None, doubt)
    folder = Path(tempfile.mkdtemp(prefix="libraries-", dir=project.host.scratch))
    try:
        sources = find_sources(change, project.path, python)
        if direct := sorted(sources.elsewhere & {item.name for item in changed}):
            raise StepError(f"{direct[0]} does not come from a package index")
        # A lock names every version. Without one, a package could ask the index for a private one.
        options = ["--no-deps"] if base.locked or sources.elsewhere else []
        options += [f"--python={python.executable}", f"--target={folder}"]
        install_wheels(project, sources, options, wanted)
    except StepError as error:
        return BaseLibraries(None, f"{error.cause}, so nothing was installed")
    return BaseLibraries(folder, doubt)


def _is_exact(requirement: Requirement) -> bool:
    return any(s.operator in ("==", "===") and "*" not in s.version for s in requirement.specifier)
