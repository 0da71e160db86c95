"""One run of a tool on one tree."""

import posixpath
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from reviewer.change import Snapshot
from reviewer.change.kinds import is_python
from reviewer.checks.attribution import Diagnostic
from reviewer.checks.static.invocations import Invocation
from reviewer.checks.static.programs import Program
from reviewer.checks.static.settings import option
from reviewer.checks.static.tools import Tool
from reviewer.errors import StepError
from reviewer.execution import Tree
from reviewer.execution.process import ProcessResult
from reviewer.findings import Frozen
from reviewer.project import Project
from reviewer.util.text import decode, trim

_FILES_PER_COMMAND = 1000


class ToolRun(Frozen):
    diagnostics: tuple[Diagnostic, ...] = ()
    examined: bool = True
    """False if it was left with no file to read."""
    stopped: str = ""
    """An error, such as bad syntax, that kept it from reporting the others."""


NOTHING = ToolRun(examined=False)


@dataclass(frozen=True)
class Job:
    project: Project
    tool: Tool
    program: Program
    invocation: Invocation
    snapshot: Snapshot

    @property
    def name(self) -> str:
        """basedpyright also runs for a project that has only pyright's settings."""
        return "basedpyright" if self.program.path.name == "basedpyright" else self.tool.name

    def setting(self, name: str) -> Any:
        return option(self.snapshot, self.tool, self.invocation.settings, name)

    def changed_files(self) -> list[str]:
        """The changed Python files that this side has, and that the project gives the tool."""
        paths = {path for file in self.project.files for path in (file.old_path, file.new_path)}
        return sorted(
            path
            for path in filter(None, paths)
            if is_python(path) and path in self.snapshot and self.invocation.covers(path)
        )

    def targets(self) -> list[str]:
        """What the project's command names, with its globs expanded, if this side has it."""
        found = []
        for target in self.invocation.targets:
            inside = list(filter(Invocation("", targets=(target,)).covers, self.snapshot.files))
            if any(map(is_python, inside)):
                found += inside if "*" in target else [target]
        return found

    def relative(self, paths: Iterable[str]) -> list[str]:
        """From where the tool runs. The `./` keeps a file's name from being read as a flag."""
        return [f"./{posixpath.relpath(path, self.invocation.cwd)}" for path in paths]

    def batches(self, paths: Sequence[str]) -> list[list[str]]:
        starts = range(0, len(paths), _FILES_PER_COMMAND)
        return [self.relative(paths[start : start + _FILES_PER_COMMAND]) for start in starts]

    def run(
        self,
        tree: Tree,
        command: Sequence[str | Path],
        env: Mapping[str, str] | None = None,
        readable: Iterable[Path] = (),
        writable: Iterable[Path] = (),
    ) -> tuple[ProcessResult, str]:
        """How the process ended, and its whole standard output."""
        report = tree.io / f"{uuid.uuid4().hex}.out"
        ran = self.project.executor.run(
            tree,
            command,
            cwd=self.invocation.cwd,
            env=env,
            pass_env=self.project.policy.tests.env,  # a plugin may import the project's settings
            readable=[*self.program.mounts(self.project.trees.checkout), *readable],
            writable=writable,
            stdout=report,
            low_priority=True,  # the suite usually ends last
        )
        return ran, decode(tree.read(report) or b"")

    def diagnostic(
        self, tree: Tree, path: str, line: int | None, rule: str, message: str, **more: Any
    ) -> Diagnostic:
        place = tree.relative(path, self.invocation.cwd)
        message = self.project.executor.tidy(message)
        return Diagnostic(path=place, line=line, rule=rule, message=message, **more)

    def failure(self, ran: ProcessResult, output: str = "") -> StepError:
        complaint = trim(self.project.executor.tidy(f"{output}\n{ran.output}").strip(), 1500)
        return StepError(f"{self.name} {ran.ending}: {complaint or 'it printed no report'}")
