"""Django's `test` command, with the project's own settings and `TEST_RUNNER`."""

import json
import posixpath
import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from reviewer.change import Snapshot
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.languages.python.runners.unittest import dotted_name, read_exit_code
from reviewer.testing.ids import TestId
from reviewer.testing.runner import Exit, RunOptions
from reviewer.util.paths import prefix_of

_SETUP_OPTIONS = ("--settings", "--pythonpath", "--configuration", "--testrunner")
_TEST_SCRIPT = re.compile(r"(tests?/)?run_?tests\.py")
_TASK_FILE = re.compile(
    r"tox\.(ini|toml)|noxfile\.py|[Mm]akefile|[Jj]ustfile|pyproject\.toml|setup\.cfg"
    r"|[^/]+\.sh|\.github/workflows/[^/]+\.ya?ml"
)
_SETTINGS = re.compile(r"""(?:--settings|DJANGO_SETTINGS_MODULE)["'=:, \t]+([\w.]+)""")


class Start(NamedTuple):
    """How Django is started for the tests. One of the two fields is set."""

    script: str | None = None
    """A script that sets Django up, from the repository's root."""
    settings: str | None = None
    """A settings module, for `python -m django`."""


def find_start(side: Snapshot, folder: str) -> Start | None:
    """For a project that has no `manage.py`, such as a reusable app."""
    prefix = prefix_of(folder)
    paths = sorted(side.files_in(prefix), key=lambda p: p.count("/"))
    for path in paths:
        if _TEST_SCRIPT.fullmatch(path, len(prefix)) and "django" in (side.text(path) or ""):
            return Start(script=path)
    for path in paths:
        if _TASK_FILE.fullmatch(path, len(prefix)):
            for name in _SETTINGS.findall(side.text(path) or ""):
                module = posixpath.join(prefix, *name.split("."))
                if f"{module}.py" in side or f"{module}/__init__.py" in side:
                    return Start(settings=name)
    return None


class Django:
    name, module = "django", "demur_django"
    test_style = (
        "The project uses Django's test runner and may not have pytest, so write a"
        " `django.test.TestCase`, or a `SimpleTestCase` if it needs no database, and use nothing"
        " from pytest."
    )

    def __init__(
        self,
        python: Interpreter,
        folder: str,
        start: Start,
        policy_arguments: Sequence[str],
        ignored: Sequence[str],
    ) -> None:
        self._python, self._folder = python, folder
        self._script = start.script and posixpath.relpath(start.script, folder)
        self._is_manage_py = posixpath.basename(start.script or "") == "manage.py"
        # Django takes the last `--settings`, so the policy's wins.
        found = [f"--settings={start.settings}"] if start.settings else []
        self._policy_arguments, self._ignored = [*found, *policy_arguments], list(ignored)

    def is_installed(self) -> bool:
        return self._python.has("django")

    def arguments(self, options: RunOptions) -> list[str]:
        model_test = options.model_test and posixpath.relpath(options.model_test, self._folder)
        settings = {
            "script": self._script,
            "arguments": self._setup_arguments if model_test else self._policy_arguments,
            "model_test": model_test,
            "database": options.project_settings,
            "ignored": self._ignored,
            "stop_at_failure": options.stop_at_failure,
        }
        return [json.dumps(settings)]

    def read_exit_code(self, code: int) -> Exit:
        return read_exit_code(code)

    def rerun_arguments(self, tests: Iterable[TestId]) -> list[str]:
        script = self._script
        inside = posixpath.dirname(script or "") if self._is_manage_py else ""
        top = posixpath.normpath(posixpath.join(self._folder, inside))
        labels = [dotted_name(test, top) for test in tests]
        if script and not self._is_manage_py:
            return [script, *labels]
        program = [script] if script else ["-m", "django"]
        return [*program, "test", *labels, *self._setup_arguments]

    @property
    def _setup_arguments(self) -> list[str]:
        """The policy's arguments that Django needs in order to start, without any selection."""
        words = self._policy_arguments
        return [
            word
            for previous, word in zip(["", *words], words, strict=False)
            if word.partition("=")[0] in _SETUP_OPTIONS or previous in _SETUP_OPTIONS
        ]
