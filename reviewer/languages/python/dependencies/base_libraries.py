"""The base's own versions of the packages that a change alters, installed with uv.

The project's environment has the head's versions. With those, the base would fail wherever a new
version breaks a test, and the failure would look old.
"""

import os
import re
import shutil
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

from packaging.requirements import Requirement

from reviewer.errors import StepError
from reviewer.execution.environment import BaseLibraries
from reviewer.languages.python.dependencies.declared import changed_dependencies, read_dependencies
from reviewer.languages.python.dependencies.indexes import Sources, find_sources, is_index_variable
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.project import Project
from reviewer.util.credentials import holds_key
from reviewer.util.text import squeeze, trim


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
        if not any(map(_is_exact, declared)):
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
        _install(
            project, sources, [*options, "--python", str(python.executable), "--", *wanted], folder
        )
    except StepError as error:
        return BaseLibraries(None, f"{error.cause}, so nothing was installed")
    return BaseLibraries(folder, doubt)


def _is_exact(requirement: Requirement) -> bool:
    return any(s.operator in ("==", "===") and "*" not in s.version for s in requirement.specifier)


def _install(project: Project, sources: Sources, arguments: list[str], folder: Path) -> None:
    """Only the base chooses what is installed, and only wheels, so no code of the change runs."""
    if not (uv := shutil.which("uv")):
        raise StepError("uv is needed to run the base with its own versions, and was not found")
    env = {n: v for n, v in os.environ.items() if not (holds_key(n) or is_index_variable(n))}
    env.pop("UV_CONFIG_FILE", None)
    command = [uv, "pip", "install", "--quiet", "--no-config", "--only-binary", ":all:"]
    command += ["--target", str(folder)]
    if index := sources.index:
        name, url = index.name or "project", urlsplit(os.path.expandvars(index.address))
        # Other users of the machine can read a command line, so a login goes in variables.
        prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
        login = {"USERNAME": url.username, "PASSWORD": url.password}
        env |= {f"{prefix}_{key}": unquote(text) for key, text in login.items() if text}
        address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        command.append(f"--default-index={name}={address}")
    else:
        command.append("--no-index")
    for other in sources.others:
        command.append(f"--{'find-links' if other.kind == 'links' else 'index'}={other.address}")
    tree = project.trees.fresh(project.change.base)  # a folder of wheels may be in the repository
    try:
        seconds = min(project.policy.limits.check_seconds, 180)
        run = project.host.processes.run
        done = run([*command, *arguments], cwd=tree.folder, env=env, seconds=seconds)
    finally:
        project.trees.discard(tree)
    if done.code != 0:
        output = trim(squeeze(done.output), 200)
        raise StepError(f"uv could not install the base's versions ({output})")
