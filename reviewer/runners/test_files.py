"""Which files belong to the tests, and snapshots with one side's tests and the other's code."""

import ast
import posixpath
import re
import sys
from collections.abc import Sequence
from fnmatch import translate
from functools import cached_property

from reviewer.change import Change, FileChange, Snapshot
from reviewer.change.kinds import (
    is_doc,
    is_lock,
    is_native,
    is_pytest_settings,
    is_python,
    is_test,
    is_test_module,
)
from reviewer.change.python import Definition, definitions, module, replacing, spliced
from reviewer.execution.interpreter import Interpreter
from reviewer.policy import Policy
from reviewer.policy.tool_config import Values, section

_HELPER = re.compile(r"(^|/)_?(testing|testutils?|testhelpers?|testlib)(/|\.py$)")
_SUPPORT = re.compile(
    r"(^|/)(site|user)customize(/|\.py$)|\.(dist|egg)-info/|\.pth$"
    r"|(^|/)(settings/test\w*|\w*settings_test\w*|manage)\.py$"
)
_TEST_METHOD = re.compile(r"^\s+(async )?def test\w*\(self", re.MULTILINE)
_DATA = re.compile(
    r"(^|/)(_*snapshots?_*|test[-_]?data|fixtures|goldens?|cassettes|expected)/"
    r"|\.(ambr|snap|golden|feature)$"
)
_TOOLING = re.compile(
    r"(^|/)(setup|noxfile|tasks|dodo|manage|__main__|run_?tests)\.py$"
    r"|^(scripts?|tools|docs?|examples|benchmarks|\.github)/"
)
_MOST_DATA_NAMES = 500
_TOP_LEVEL = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py)")


class TestFiles:
    __test__ = False

    def __init__(
        self,
        change: Change,
        policy: Policy,
        folder: str,
        python: Interpreter,
        files: Sequence[FileChange],
    ) -> None:
        self.change, self._policy, self._folder = change, policy, folder
        self._python, self._files = python, files

    @cached_property
    def _settings(self) -> Values:
        """The base's pytest settings, by their bare names."""
        values: Values = {}
        for name in ("setup.cfg", "tox.ini", "pyproject.toml", "pytest.ini", "pytest.toml"):
            path = posixpath.normpath(f"{self._folder}/{name}")
            found = section(self.change.base, path, "pytest")
            values |= {key.rpartition(".")[2]: value for key, value in found.items()}
        return values

    @cached_property
    def _options(self) -> str:
        return " ".join([*self._settings.get("addopts", ()), *self._policy.tests.args])

    @cached_property
    def _plugins(self) -> tuple[str, ...]:
        """The path suffix of each pytest plugin or Django test runner that the base loads."""
        names = re.findall(r"(?:^| )-p ?([\w.]+)", self._options)
        for path in self.change.base.files:
            if f"/{path}".endswith("/conftest.py"):
                text = self.change.base.text(path) or ""
                for listed in re.findall(r"pytest_plugins\b.*?=\s*([\[(][^\])]*|.*)", text):
                    names += re.findall(r"['\"]([\w.]+)['\"]", listed)
            elif "settings" in path and path.endswith(".py"):
                text = self.change.base.text(path) or ""
                names += re.findall(r"^TEST_RUNNER = ['\"]([\w.]+)\.\w+", text, re.MULTILINE)
        return tuple(f"/{name.replace('.', '/')}.py" for name in names)

    @cached_property
    def _module_names(self) -> re.Pattern[str] | None:
        patterns = [p for p in self._settings.get("python_files", ()) if p != "*.py"]
        return re.compile("|".join(map(translate, patterns))) if patterns else None

    def is_module(self, path: str) -> bool:
        """Whether a runner looks for tests in this file."""
        name = path.rpartition("/")[2]
        if is_test_module(path) or (self._module_names and self._module_names.match(name)):
            return True
        # unittest's pattern also matches helpers such as `testing.py`, so the content decides.
        return (
            name.startswith("test")
            and name.endswith(".py")
            and any(
                _TEST_METHOD.search(side.text(path) or "")
                for side in (self.change.base, self.change.head)
            )
        )

    def is_shipped_helper(self, path: str) -> bool:
        """A module such as `pkg/testing.py`, which the package's users may rely on as well."""
        helper = _HELPER.search(path)
        return bool(helper and f"{path[: helper.start()]}/__init__.py" in self.change.base)

    def is_test(self, path: str) -> bool:
        """A test module, or a helper or data file in a folder of tests."""
        return is_test(path) or self.is_module(path)

    def is_source(self, path: str) -> bool:
        return is_python(path) and not self.is_test(path)

    def is_test_side(self, path: str) -> bool:
        """Whether a file goes with the tests when they run on the other side's code."""
        base, head = self.change.base, self.change.head
        if is_pytest_settings(path) and not path.endswith(".py"):
            # The rest of such a file, the version for one, belongs with the code.
            comes_or_goes = "pytest." in path and (path in base) != (path in head)
            return comes_or_goes or section(base, path, "pytest") != section(head, path, "pytest")
        if self.is_test(path) or _SUPPORT.search(path):
            return True
        if _HELPER.search(path) and not self.is_shipped_helper(path):
            return True
        if path.endswith(".py"):
            return f"/{path}".endswith(self._plugins) or self._shadows(path)
        is_doctest = "--doctest-glob" in self._options and ">>> " in (base.text(path) or "")
        return is_doctest or bool(_DATA.search(path)) or path in self._named_data

    @cached_property
    def _named_data(self) -> set[str]:
        """Edited data files that only the base's tests mention, by name or else by folder."""
        base = self.change.base
        paths = [f.old_path for f in self._files if f.old_path and _may_be_data(f.old_path)]
        if not (names := {name for path in paths for name in path.split("/")[-2:]}):
            return set()
        either = "|".join(map(re.escape, sorted(names)[:_MOST_DATA_NAMES]))
        mention = f"['\"/]({either})['\"/]"
        by_tests: dict[str, bool] = {}
        for holder in base.containing(mention, regex=True):
            if holder.endswith(".py") and not _TOOLING.search(holder):
                # A lookahead, so that both names in "data/rates.csv" are found.
                for name in re.findall(f"(?={mention})", base.text(holder) or ""):
                    by_tests[name] = by_tests.get(name, True) and self.is_test(holder)
        return {
            path
            for path in paths
            for folder, name in [["", *path.split("/")][-2:]]
            if by_tests.get(name, by_tests.get(folder) and not _is_package(base, path))
        }

    def _shadows(self, path: str) -> bool:
        """Whether a new module takes the place of a library."""
        if path in self.change.base:
            return False
        prefix = "" if self._folder == "." else f"{self._folder}/"
        top = _TOP_LEVEL.fullmatch(path, len(prefix)) if path.startswith(prefix) else None
        python = self._python
        if not top or top[1] in python.copied:
            return False
        return top[1] in sys.stdlib_module_names or python.has(top[1])

    @cached_property
    def changed(self) -> set[str]:
        """The test-side paths that differ between the sides."""
        return set(filter(self.is_test_side, {*self.change.by_old_path, *self.change.by_new_path}))

    @cached_property
    def base_python(self) -> list[str]:
        """The base's test-side Python files."""
        return [p for p in self.change.base.files if p.endswith(".py") and self.is_test_side(p)]

    @cached_property
    def sources(self) -> list[FileChange]:
        """The changed Python files of the code under test."""
        files = self._files
        return [f for f in files if f.path.endswith(".py") and f.path not in self.changed]

    @cached_property
    def changed_source(self) -> list[FileChange]:
        """The sources that gain lines, apart from build scripts, examples and the like."""
        project = self._folder
        inner = {file: posixpath.relpath(file.path, project) for file in self.sources if file.added}
        return [file for file, path in inner.items() if not _TOOLING.search(path)]

    @cached_property
    def doctests(self) -> list[str]:
        """Source files in which the change edits an example that pytest runs."""
        if "--doctest-modules" not in self._options:
            return []
        paths = [file.path for file in self.sources if file.old_path == file.new_path]
        return [path for path in paths if _with_doctests(self.change.head, self.change.base, path)]

    def combine(self, *, tests: Snapshot, code: Snapshot) -> Snapshot:
        """One side's tests and settings around the other side's code."""
        doctests = {
            path: text for path in self.doctests if (text := _with_doctests(code, tests, path))
        }
        return code.with_paths_from(tests, self.changed).with_files(doctests)


def _may_be_data(path: str) -> bool:
    is_other = is_python(path) or is_doc(path) or is_lock(path) or is_native(path)
    return not (is_other or is_test(path) or is_pytest_settings(path) or _TOOLING.search(path))


def _is_package(side: Snapshot, path: str) -> bool:
    """Whether a file's folder is a package, whose name tests use for other reasons."""
    return f"{posixpath.dirname(path)}/__init__.py" in side


def _documented(side: Snapshot, path: str) -> dict[str, ast.Module | Definition]:
    tree = module(side, path)
    return {"": tree, **dict(definitions(tree))}


def _with_doctests(code: Snapshot, tests: Snapshot, path: str) -> bytes | None:
    """A file of `code` with the docstring examples that `tests` has, if they differ."""
    ours, theirs = _documented(code, path), _documented(tests, path)
    edits = []
    for name in ours.keys() & theirs.keys():
        node, other = ours[name], theirs[name]
        have, want = ast.get_docstring(node), ast.get_docstring(other) or ""
        if have == want or ">>>" not in want or not node.body:
            continue
        first = node.body[0]
        if have is not None:
            edits.append(replacing(first, repr(want)))
        elif not getattr(first, "decorator_list", None):
            place = first.lineno, first.col_offset
            edits.append((*place, *place, f"{want!r}\n{' ' * first.col_offset}"))
    return spliced(code.text(path) or "", edits) if edits else None
