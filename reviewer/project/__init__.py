"""One project in the repository, with the means to run commands and tests on the project."""

from functools import cache, cached_property, partial

from reviewer.change import Change, FileChange, Snapshot
from reviewer.execution import Environment, Executor, Host, Trees
from reviewer.policy.schema import Policy, ProjectSettings
from reviewer.project.language import Language
from reviewer.syntax import Outline
from reviewer.testing import TestMatrix


class Project:
    def __init__(
        self,
        host: Host,
        change: Change,
        policy: Policy,
        settings: ProjectSettings,
        language: Language,
        environment: Environment,
    ) -> None:
        self.host, self.change, self.policy = host, change, policy
        self.language, self.environment = language, environment
        self._settings, self.path, self.holds = settings, settings.path, settings.holds
        self.is_code = language.grammar.reads
        nested = [p for p in policy.projects if p != settings and self.holds(p.path)]
        self.files = tuple(
            file
            for file in change.files
            if any(self.holds(path or "") for path in (file.old_path, file.new_path))
            and not any(project.holds(file.path) for project in nested)
        )
        """The changed files that it holds, apart from those of projects nested in it."""
        self.roles = language.roles(
            change.base, change.head, self.path, policy.tests.args, environment
        )
        self.role, self.rules = self.roles.role, language.rules(self)
        self.test_modules = cache(self._test_modules)
        self.trees = Trees(host, change, self.path, environment)
        self.executor = Executor(host, policy, self.path, environment, self.trees)
        runner, statements = partial(language.runner, self), self.rules.changed_statements
        self.tests = TestMatrix(host, policy, self.trees, self.executor, runner, statements)

    def with_change(self, change: Change) -> "Project":
        same = self.policy, self._settings, self.language, self.environment
        return Project(self.host, change, *same)

    def outline(self, side: Snapshot, path: str | None) -> Outline:
        return self.language.grammar.outline(side, path)

    def _test_modules(self, side: Snapshot) -> tuple[str, ...]:
        paths = (path for path in side.files if self.is_code(path) and self.holds(path))
        return tuple(filter(self.roles.is_test, paths))

    @cached_property
    def sources(self) -> list[FileChange]:
        """The changed code that does not go with the tests: the source, and any tooling."""
        return [f for f in self.files if self.is_code(f.path) and f.path not in self.roles.changed]

    @cached_property
    def changed_source(self) -> list[FileChange]:
        """The source files that gain lines."""
        return [file for file in self.sources if file.added and self.role(file.path) == "source"]
