"""Which runner a project's tests are written for, from the base's files and what is installed."""

import os
import posixpath
import re
from functools import cached_property

from reviewer.change import Change, Snapshot
from reviewer.change.settings import SHARED_FILES, section
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.languages.python.file_names import PYTEST_FILES, is_named_as_test
from reviewer.languages.python.runners.django import Django, Start, find_start
from reviewer.languages.python.runners.pytest import Pytest
from reviewer.languages.python.runners.unittest import Unittest
from reviewer.policy.schema import Tests
from reviewer.util.paths import prefix_of

_PYTEST_NAME = re.compile(r"test_.*\.py|.*_test\.py")
_IMPORTS_PYTEST = re.compile(r"^(import|from) pytest\b", re.MULTILINE)
_PLAIN_TEST = re.compile(r"^((async )?def test|class Test\w*:)", re.MULTILINE)
_TEST_CASE = re.compile(r"\bunittest\b(?!\.mock| import mock)|TestCase\b")
_LOAD_TESTS = re.compile(r"^def load_tests\(", re.MULTILINE)


def choose_framework(
    change: Change, tests: Tests, folder: str, python: Interpreter
) -> Pytest | Unittest | Django:
    files = _Files(change.base, folder)
    if not files.test_modules:
        # The change may bring the project's first tests, and then it has none to get around.
        files = _Files(change.head, folder)
    # Only pytest takes the `--ignore=FOLDER` that leaves out a nested project.
    ignored = [word.partition("=")[2] for word in tests.args if word.startswith("--ignore=")]
    arguments = [word for word in tests.args if not word.startswith("--ignore=")]
    name: str = tests.runner
    if name == "auto":
        # A policy that gives arguments without naming a runner gives pytest's.
        name = "pytest" if arguments else _detect(files, python)
    if name == "django":
        return Django(python, folder, files.django_start or Start(), arguments, ignored)
    if name == "unittest":
        return Unittest(change, folder, arguments, ignored)
    return Pytest(python, folder, tests.args)


def _detect(files: "_Files", python: Interpreter) -> str:
    has_pytest = python.has("pytest")
    if not files.test_modules or (has_pytest and files.have_pytest_settings):
        return "pytest"
    if files.django_start:
        return "pytest" if _django_uses_pytest(files, python) else "django"
    if (has_pytest and files.have_conftest) or any(map(files.needs_pytest, files.test_modules)):
        return "pytest"
    if has_pytest:
        return "unittest" if any(map(files.needs_unittest, files.test_modules)) else "pytest"
    return "unittest" if any(map(files.uses_test_case, files.test_modules)) else "pytest"


def _django_uses_pytest(files: "_Files", python: Interpreter) -> bool:
    """Without settings, pytest cannot start Django, so a stray pytest file decides nothing."""
    can_start = files.have_conftest or "DJANGO_SETTINGS_MODULE" in os.environ
    is_set_up = files.have_pytest_settings or (python.has("pytest_django") and can_start)
    with_tests = [path for path in files.test_modules if "def test" in files.text(path)]
    needing = sum(map(files.needs_pytest, with_tests))
    return needing > (0 if is_set_up else len(with_tests) / 2)


class _Files:
    """What one side's files in a project say about its tests."""

    def __init__(self, side: Snapshot, folder: str) -> None:
        self._side, self._folder = side, folder
        self._prefix = prefix_of(folder)
        self._paths = side.files_in(self._prefix)

    @cached_property
    def test_modules(self) -> list[str]:
        python = (path for path in self._paths if "test" in path and path.endswith(".py"))
        return [p for p in python if is_named_as_test(p) or p.rpartition("/")[2].startswith("test")]

    @cached_property
    def have_pytest_settings(self) -> bool:
        side, prefix = self._side, self._prefix
        return any(prefix + name in side for name in PYTEST_FILES) or any(
            section(side, prefix + name, "pytest") for name in SHARED_FILES
        )

    @cached_property
    def have_conftest(self) -> bool:
        return any(f"/{p}".endswith("/conftest.py") for p in self._paths if "test" in p)

    @cached_property
    def django_start(self) -> Start | None:
        script = self._manage_py()
        return Start(script=script) if script else find_start(self._side, self._folder)

    def _manage_py(self) -> str | None:
        """Django's script, in the project's folder or else in just one folder directly below."""
        scripts = [
            path
            for path in self._paths
            if path.endswith("manage.py")
            and posixpath.basename(path) == "manage.py"
            and path.removeprefix(self._prefix).count("/") <= 1
            and "django" in self.text(path).lower()
        ]
        if f"{self._prefix}manage.py" in scripts:
            return f"{self._prefix}manage.py"
        if len(scripts) != 1:
            return None
        # A library's example site is not where its tests are.
        site = posixpath.dirname(scripts[0])
        inside = sum(path.startswith(f"{site}/") for path in self.test_modules)
        return scripts[0] if 2 * inside > len(self.test_modules) else None

    def text(self, path: str) -> str:
        return self._side.text(path) or ""

    def uses_test_case(self, path: str) -> bool:
        return bool(_TEST_CASE.search(self.text(path)))

    def needs_pytest(self, path: str) -> bool:
        """Whether unittest would fail to import a test module, or would find nothing in it."""
        text = self.text(path)
        is_plain = _PLAIN_TEST.search(text) and not _TEST_CASE.search(text)
        return is_named_as_test(path) and bool(is_plain or _IMPORTS_PYTEST.search(text))

    def needs_unittest(self, path: str) -> bool:
        """Whether pytest would miss tests: it ignores `load_tests`, and files such as tests.py."""
        text = self.text(path)
        is_missed = not _PYTEST_NAME.fullmatch(posixpath.basename(path)) and "def test" in text
        return bool(_LOAD_TESTS.search(text) or (is_missed and _TEST_CASE.search(text)))
