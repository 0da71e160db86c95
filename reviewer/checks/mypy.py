"""Running mypy on a tree. It loads the project's plugins, so it runs in the sandbox."""

import posixpath
import re
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock

from reviewer.checks.attribution import Diagnostic
from reviewer.errors import StepError
from reviewer.execution import Tree, Workspace
from reviewer.execution.launch import launcher
from reviewer.findings import Frozen
from reviewer.text import decode, trim

# Text, because mypy's JSON is recent and the project may have any version.
_PLAIN = ("--no-pretty", "--no-color-output", "--no-error-summary", "--hide-error-context")
_ERROR = re.compile(r"^(.+?)(?::(\d+))?(?::\d+)*: error: (.*?)(?:  \[([\w-]+)\])?$", re.MULTILINE)


class MypyRun(Frozen):
    diagnostics: tuple[Diagnostic, ...]
    stopped: bool
    """It met an error, such as bad syntax, that hides all others."""


def run_mypy(workspace: Workspace, tree: Tree, settings: str | None, paths: list[str]) -> MypyRun:
    with _cache_folder(workspace, tree) as folder:
        try:
            return _run(workspace, tree, settings, paths, folder)
        except _Crash:
            # A damaged cache is the one cause that we can mend.
            for entry in folder.iterdir():
                shutil.rmtree(entry, ignore_errors=True)
            return _run(workspace, tree, settings, paths, folder)


def _names_version(tree: Tree, settings: str | None) -> bool:
    return "python_version" in (tree.snapshot.text(settings or "") or "")


class _Crash(StepError):
    pass


@contextmanager
def _cache_folder(workspace: Workspace, tree: Tree) -> Iterator[Path]:
    """The warm cache or, if another review is using it, a cold one."""
    shared = workspace.cache.folder(
        ["mypy", workspace.checkout, workspace.project.path, workspace.python.executable]
    )
    folder = tree.io / "mypy"
    with ExitStack() as stack:
        if shared:
            with suppress(OSError):
                stack.enter_context(FileLock(shared / "lock", timeout=0))
                folder = shared / "mypy"
        folder.mkdir(exist_ok=True)
        yield folder


def _run(
    workspace: Workspace, tree: Tree, settings: str | None, paths: list[str], cache: Path
) -> MypyRun:
    project, python = workspace.project.path, workspace.python
    host = python if python.has("mypy") else workspace.ours
    command, env = launcher(workspace, tree, host, "mypy")
    config = tree.root / settings if settings else ""
    command += [*_PLAIN, "--show-error-codes", f"--config-file={config}", f"--cache-dir={cache}"]
    if host.executable != python.executable:
        command += ["--python-executable", str(python.executable)]
    if python.version[:2] > host.version[:2] and not _names_version(tree, settings):
        command += ["--python-version", "{}.{}".format(*python.version)]
    if paths:
        listing = tree.io / "files"
        names = "\n".join(f"./{posixpath.relpath(path, project)}" for path in paths)
        listing.write_text(names, errors="surrogateescape")
        command.append(f"@{listing}")
    env["MYPYPATH"] = ":".join(str(tree.root / root) for root in tree.roots if root != project)
    report = tree.io / "mypy.txt"
    ran = workspace.run(
        tree,
        command,
        env=env,
        pass_env=workspace.policy.tests.env,
        readable=host.mounts(workspace.checkout),
        writable=[cache],
        stdout=report,
    )
    output = f"{decode(tree.read(report) or b'')}\n{ran.output}"
    diagnostics = [
        Diagnostic(
            path=tree.relative(path, project),
            line=int(line) if line else None,
            rule=code or "misc",
            message=workspace.tidy(message),
        )
        for path, line, message, code in _ERROR.findall(output)
    ]
    # Errors in the settings or in installed packages are not the change's to answer for.
    inside = [d for d in diagnostics if d.path in tree.snapshot.entries and d.path != settings]
    crashed = "INTERNAL ERROR" in output or "Traceback (most recent" in output
    if ran.code not in (0, 1, 2) or crashed or (ran.code and not diagnostics):
        failure = _Crash if ran.code is not None else StepError
        raise failure(f"mypy {ran.ending}: {trim(workspace.tidy(output).strip(), 1500)}")
    if ran.code == 2 and not inside:
        raise StepError(f"mypy stopped: {trim(workspace.tidy(output).strip(), 1500)}")
    return MypyRun(diagnostics=tuple(inside), stopped=ran.code == 2)
