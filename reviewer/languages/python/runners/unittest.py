"""`python -m unittest`: where it looks for tests, and how it names them."""

import json
import posixpath
from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from functools import cached_property

from reviewer.change import Change, Snapshot
from reviewer.testing.ids import TestId
from reviewer.testing.runner import Exit, RunOptions
from reviewer.util.paths import prefix_of

_EXITS: dict[int, Exit] = {0: "passed", 1: "failed", 4: "not-started", 5: "no-tests"}
_PATTERNS = ("test*.py", "*_test.py")
_TEST_FOLDERS = ("test", "tests")


def read_exit_code(code: int) -> Exit:
    """The codes are those of `plugins/demur_cases.py`."""
    return _EXITS.get(code, "aborted")


def dotted_name(test: TestId, folder: str) -> str:
    """The name by which unittest loads a test, with `folder` on the import path."""
    module = posixpath.relpath(test.path, folder).removesuffix(".py").removesuffix("/__init__")
    # A doctest's name is dotted, and only its whole module can be loaded.
    names = test.names if "." not in test.name else ()
    return ".".join([*module.split("/"), *names])


class Unittest:
    name, module = "unittest", "demur_unittest"
    test_style = (
        "The project runs `python -m unittest` and may not have pytest, so write a"
        " `unittest.TestCase` or a plain function, and use nothing from pytest."
    )

    def __init__(
        self, change: Change, folder: str, policy_arguments: Sequence[str], ignored: Sequence[str]
    ) -> None:
        self._change, self._folder = change, folder
        self._policy_arguments, self._ignored = policy_arguments, ignored

    def is_installed(self) -> bool:
        return True

    def arguments(self, options: RunOptions) -> list[str]:
        model_test = options.model_test and posixpath.relpath(options.model_test, self._folder)
        settings = {
            "arguments": list(self._policy_arguments),
            "folders": self._start_folders,
            "pattern": self._pattern,
            "model_test": model_test,
            "ignored": list(self._ignored),
            "stop_at_failure": options.stop_at_failure,
        }
        return [json.dumps(settings)]

    def read_exit_code(self, code: int) -> Exit:
        return read_exit_code(code)

    def rerun_arguments(self, tests: Iterable[TestId]) -> list[str]:
        tests = list(tests)
        starts = {self._start_folder(self._change.head, test.path) for test in tests}
        if len(starts) != 1 or starts == {"."}:
            return ["-m", "unittest", *(dotted_name(test, self._folder) for test in tests)]
        (start,) = starts
        words = ["-m", "unittest", "discover", "-s", start, "-p", self._pattern]
        for test in tests:
            words += ["-k", dotted_name(test, posixpath.join(self._folder, start))]
        return words

    @cached_property
    def _pattern(self) -> str:
        """unittest's default, unless most of the base's tests are named the other usual way."""
        return max(_PATTERNS, key=lambda pattern: len(self._modules(self._change.base, pattern)))

    @cached_property
    def _start_folders(self) -> list[str]:
        """Discovery enters only packages, so a plain folder of tests needs a start of its own."""
        starts = {
            self._start_folder(side, path)
            for side in (self._change.base, self._change.head)
            for path in self._modules(side, self._pattern)
        }
        return sorted(filter(_is_usual_start, starts))

    def _modules(self, side: Snapshot, pattern: str) -> list[str]:
        paths = side.files_in(prefix_of(self._folder))
        return [path for path in paths if fnmatchcase(path.rpartition("/")[2], pattern)]

    def _start_folder(self, side: Snapshot, path: str) -> str:
        """The nearest folder above a module that is not a package, from the project's folder."""
        folder = posixpath.dirname(path)
        while folder not in ("", self._folder) and f"{folder}/__init__.py" in side:
            folder = posixpath.dirname(folder)
        return posixpath.relpath(folder or ".", self._folder)


def _is_usual_start(folder: str) -> bool:
    """Folders such as `examples` or `tests/data/sample` hold tests that nobody runs."""
    parent, name = posixpath.split(folder)
    return folder in (".", "src") or name in _TEST_FOLDERS or parent in _TEST_FOLDERS
