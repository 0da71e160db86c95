"""Installing packages with uv. Only wheels, so that no code runs, and only from known sources."""

import os
import re
from collections.abc import Mapping, Sequence
from urllib.parse import unquote, urlsplit

from uv import find_uv_bin

from reviewer.errors import StepError
from reviewer.languages.python.dependencies.indexes import Sources, is_index_variable
from reviewer.project import Project
from reviewer.util.credentials import holds_key
from reviewer.util.text import squeeze, trim


def install_wheels(
    project: Project, sources: Sources, options: Sequence[str], requirements: Sequence[str]
) -> None:
    words, variables = ["pip", "install", "--only-binary", ":all:", *options], {}
    if index := sources.index:
        name, url = index.name or "project", urlsplit(os.path.expandvars(index.address))
        # Other users of the machine can read a command line, so a login goes in variables.
        prefix = "UV_INDEX_" + re.sub(r"\W", "_", name).upper()
        login = {"USERNAME": url.username, "PASSWORD": url.password}
        variables = {f"{prefix}_{key}": unquote(text) for key, text in login.items() if text}
        address = url._replace(netloc=url.netloc.rpartition("@")[2]).geturl()
        words.append(f"--default-index={name}={address}")
    else:
        words.append("--no-index")
    for other in sources.others:
        words.append(f"--{'find-links' if other.kind == 'links' else 'index'}={other.address}")
    run_uv(project, [*words, "--", *requirements], variables)


def run_uv(
    project: Project, words: Sequence[str], variables: Mapping[str, str] | None = None
) -> None:
    env = {n: v for n, v in os.environ.items() if not (holds_key(n) or is_index_variable(n))}
    env.pop("UV_CONFIG_FILE", None)
    tree = project.trees.fresh(project.change.base)  # a folder of wheels may be in the repository
    try:
        done = project.host.processes.run(
            [find_uv_bin(), "--quiet", "--no-config", *words],
            cwd=tree.folder,
            env={**env, **(variables or {})},
            seconds=min(project.policy.limits.check_seconds, 180),
        )
    finally:
        project.trees.discard(tree)
    if done.code != 0:
        raise StepError(f"uv could not install the packages ({trim(squeeze(done.output), 200)})")
