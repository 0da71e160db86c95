"""One Python project in the repository, with the means to run commands and tests on it."""

from functools import partial

from reviewer.change import Change
from reviewer.execution import Executor, Host, Trees
from reviewer.execution.interpreter import Interpreter
from reviewer.policy.schema import Policy, ProjectSettings
from reviewer.runners import TestMatrix
from reviewer.runners.choice import choose_runner
from reviewer.runners.test_files import TestFiles


class Project:
    def __init__(
        self,
        host: Host,
        change: Change,
        policy: Policy,
        settings: ProjectSettings,
        python: Interpreter,
    ) -> None:
        self.host, self.change, self.policy, self.python = host, change, policy, python
        self._settings, self.path, self.holds = settings, settings.path, settings.holds
        nested = [p for p in policy.projects if p != settings and self.holds(p.path)]
        self.files = tuple(
            file
            for file in change.files
            if any(self.holds(path or "") for path in (file.old_path, file.new_path))
            and not any(project.holds(file.path) for project in nested)
        )
        """The changed files that it holds, apart from those of projects nested in it."""
        self.trees = Trees(host, change, self.path, python)
        self.executor = Executor(host, policy, self.path, python, self.trees)
        self.test_files = TestFiles(change, policy, self.path, python, self.files)
        runner = partial(choose_runner, change, policy.tests, self.path, python)
        self.tests = TestMatrix(host, policy, self.trees, self.executor, runner, self.test_files)

    def with_change(self, change: Change) -> "Project":
        return Project(self.host, change, self.policy, self._settings, self.python)
