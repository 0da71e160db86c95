"""What a file of a Python project is, by the conventions of pytest, unittest and Django."""

import ast
import posixpath
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from fnmatch import translate
from functools import cache, cached_property

from reviewer.change import Snapshot
from reviewer.change.kinds import is_doc, is_python
from reviewer.change.settings import SHARED_FILES, Values, section
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.languages.python.file_names import PYTEST_FILES, is_dependency_file, is_named_as_test
from reviewer.languages.python.imports import Import, imported_stems
from reviewer.languages.python.nodes import (
    Definition,
    before,
    definitions,
    is_docstring,
    module,
    replacing,
)
from reviewer.project.roles import Role, Roles
from reviewer.syntax import Grammar, Splice, spliced
from reviewer.util.paths import folder_of, is_inside, join, prefix_of, upwards

_TEST_FOLDERS = ("test", "tests", "__tests__")
_HOLDS_TESTS = re.compile(
    r"^(async )?def (test|load_tests)|^\s+(async )?def test\w*\(self|^class \w+\(.*Test", re.M
)
_TEST_METHOD = re.compile(r"^\s+(async )?def test\w*\(self", re.MULTILINE)
_HELPER = re.compile(r"(^|/)_?(testing|testutils?|testhelpers?|testlib)(/|\.py$)")
# Python or Django loads these before any test.
_START_UP = re.compile(
    r"(^|/)(site|user)customize(/|\.py$)|\.(dist|egg)-info/|\.pth$"
    r"|(^|/)(settings/test\w*|\w*settings_test\w*|manage)\.py$"
)
_DATA = re.compile(
    r"(^|/)(_*snapshots?_*|test[-_]?data|fixtures|goldens?|cassettes|expected)/"
    r"|\.(ambr|snap|golden|feature)$"
)
_SETTINGS = re.compile(r"(^|/)(\.[^/]*|(ruff|mypy|tox|uv|hatch|ty)\.(toml|ini))$")
_TOOLING_FOLDER = re.compile(
    r"(docs?|examples?|samples?|demos?|bench(marks?)?|scripts?|tools|dev(tools)?|ci|hack|\.\w+)/"
)
_BUILD_SCRIPT = re.compile(r"(setup|[nt]oxfile|tasks|dodo|run_?tests|(hatch|pdm)_build)\.py")
_TOP_LEVEL = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py)")
_ASSERTS = re.compile(r"\bassert|\bAssertionError\b|\bfail\(")


class PythonRoles(Roles):
    def __init__(
        self,
        grammar: Grammar,
        base: Snapshot,
        head: Snapshot,
        folder: str,
        runner_arguments: Sequence[str],
        python: Interpreter | None,
    ) -> None:
        super().__init__(grammar, base, head, folder)
        self._arguments, self._python = runner_arguments, python
        self._is_test_folder = cache(self._check_test_folder)

    def by_convention(self, path: str) -> Role:
        name, is_code = posixpath.basename(path), is_python(path)
        if is_code and self._is_test_module(path):
            return "test"
        if name == "conftest.py" or self.in_test_folder(path):
            return "support"
        if self.configures_tests(path) or self._runs_before_tests(path):
            return "settings"
        if (helper := _HELPER.search(path)) and not self.is_package(path[: helper.start()]):
            return "support"
        if not is_code and (_DATA.search(path) or self._is_doctest_file(path)):
            return "support"
        if not is_code and (_SETTINGS.search(path) or is_dependency_file(path)):
            return "settings"
        is_script = _BUILD_SCRIPT.fullmatch(name) and not self.is_package(folder_of(path))
        in_tooling = _TOOLING_FOLDER.match(path.removeprefix(prefix_of(self.folder)))
        return "tooling" if is_script or in_tooling or is_doc(path) else "source"

    def in_test_folder(self, path: str) -> bool:
        return "test" in path and any(map(self._is_test_folder, upwards(folder_of(path))))

    def imports(self, side: Snapshot, path: str) -> set[str]:
        nodes = (node for node in ast.walk(module(side, path)) if isinstance(node, Import))
        stems = {stem for node in nodes for stem in imported_stems(side, path, node, self.folder)}
        packages = {f"{folder}/__init__.py" for stem in stems for folder in upwards(stem)}
        return {p for p in (*(f"{stem}.py" for stem in stems), *packages) if p in side} - {path}

    def may_import(self, side: Snapshot, paths: Collection[str]) -> Iterable[str]:
        stems = (path.removesuffix(".py").removesuffix("/__init__") for path in paths)
        names = {name for stem in stems if (name := posixpath.basename(stem)).isidentifier()}
        either = "|".join(sorted(names)) or "$^"
        # An import statement with the name, or a line of a list in brackets.
        pattern = rf"^\s*((from|import)\s(.*[ ,.(])?)?({either})([,.;)]|\s+(as|import)\s|\s*(#|$))"
        return filter(is_python, side.containing(pattern, regex=True))

    def configures_tests(self, path: str) -> bool:
        return posixpath.basename(path) in ("conftest.py", *PYTEST_FILES, *SHARED_FILES)

    def edits_test_settings(self, path: str) -> bool:
        if not self.configures_tests(path):
            return self._runs_before_tests(path)
        # The rest of a `pyproject.toml`, such as the version, belongs with the code.
        base, head = self.base, self.head
        comes_or_goes = path.endswith(PYTEST_FILES) and (path in base) != (path in head)
        return comes_or_goes or section(base, path, "pytest") != section(head, path, "pytest")

    def is_package(self, folder: str) -> bool:
        return any(f"{folder}/__init__.py" in side for side in (self.base, self.head))

    def may_be_a_fixture(self, path: str) -> bool:
        lost = set(self.base.lines(path)) - set(self.head.lines(path))
        # Django finds its settings by name, so their importers are not known.
        is_data = "settings" not in path and all(map(_is_data, module(self.base, path).body))
        return is_data or any(map(_ASSERTS.search, lost))

    @cached_property
    def embedded_tests(self) -> list[str]:
        if "--doctest-modules" not in self._options:
            return []
        paths = (p for p in self.edited - self.changed if is_inside(p, self.folder))
        return sorted(path for path in paths if _doctest_edits(self.head, self.base, path))

    def with_embedded_tests(self, *, tests: Snapshot, code: Snapshot) -> Snapshot:
        for path in self.embedded_tests:
            if edits := _doctest_edits(code, tests, path):
                code = spliced(code, path, edits)
        return code

    def _texts(self, path: str) -> Iterable[str]:
        return (side.text(path) or "" for side in (self.base, self.head))

    def _is_test_module(self, path: str) -> bool:
        name = posixpath.basename(path)
        if not (is_named_as_test(path) or (self._module_names and self._module_names.match(name))):
            # unittest's pattern also matches helpers such as `testing.py`.
            return name.startswith("test") and any(map(_TEST_METHOD.search, self._texts(path)))
        # A package may ship a module such as `test.py`, with a client for its users' tests.
        is_in_doubt = self.is_package(folder_of(path)) or _START_UP.search(path)
        if self.in_test_folder(path) or not is_in_doubt:
            return True
        return any(map(_HOLDS_TESTS.search, self._texts(path)))

    def _check_test_folder(self, folder: str) -> bool:
        """In a package, a folder such as `django/test` is shipped unless it holds tests."""
        if posixpath.basename(folder) not in _TEST_FOLDERS:
            return folder == "testing"
        if not self.is_package(folder_of(folder)):
            return True
        side = self.base if self.base.files_in(f"{folder}/") else self.head
        texts = (side.text(p) or "" for p in side.files_in(f"{folder}/") if is_python(p))
        return any(map(_HOLDS_TESTS.search, texts))

    def _is_doctest_file(self, path: str) -> bool:
        return "--doctest-glob" in self._options and ">>> " in (self.base.text(path) or "")

    def _runs_before_tests(self, path: str) -> bool:
        """A start-up file, a plugin of the runner, or a new module with a library's name."""
        if _START_UP.search(path):
            return True
        return path.endswith(".py") and (f"/{path}".endswith(self._plugins) or self._shadows(path))

    def _shadows(self, path: str) -> bool:
        python = self._python
        top = _TOP_LEVEL.fullmatch(path.removeprefix(prefix_of(self.folder)))
        if path in self.base or not top or not python or top[1] in python.copied:
            return False
        return top[1] in sys.stdlib_module_names or python.has(top[1])

    @cached_property
    def _settings(self) -> Values:
        """The base's pytest settings, by their bare names."""
        values: Values = {}
        for name in ("setup.cfg", "tox.ini", "pyproject.toml", "pytest.ini", "pytest.toml"):
            found = section(self.base, join(self.folder, name), "pytest")
            values |= {key.rpartition(".")[2]: value for key, value in found.items()}
        return values

    @cached_property
    def _options(self) -> str:
        return " ".join([*self._settings.get("addopts", ()), *self._arguments])

    @cached_property
    def _plugins(self) -> tuple[str, ...]:
        """The path suffix of each pytest plugin or Django test runner that the base loads."""
        names = re.findall(r"(?:^| )-p ?([\w.]+)", self._options)
        for path in self.base.files:
            if f"/{path}".endswith("/conftest.py"):
                text = self.base.text(path) or ""
                for listed in re.findall(r"pytest_plugins\b.*?=\s*([\[(][^\])]*|.*)", text):
                    names += re.findall(r"['\"]([\w.]+)['\"]", listed)
            elif "settings" in path and path.endswith(".py"):
                text = self.base.text(path) or ""
                names += re.findall(r"^TEST_RUNNER = ['\"]([\w.]+)\.\w+", text, re.MULTILINE)
        return tuple(f"/{name.replace('.', '/')}.py" for name in names)

    @cached_property
    def _module_names(self) -> re.Pattern[str] | None:
        patterns = [p for p in self._settings.get("python_files", ()) if p != "*.py"]
        return re.compile("|".join(map(translate, patterns))) if patterns else None


def _is_data(node: ast.stmt) -> bool:
    """An import, a constant, or a function that only returns a table."""
    if isinstance(node, ast.FunctionDef):
        returned = getattr(node.body[-1], "value", None)
        is_table = isinstance(returned, ast.List | ast.Tuple | ast.Dict) and not node.args.args
        return is_table and all(map(is_docstring, node.body[:-1]))
    return isinstance(node, Import | ast.Assign | ast.AnnAssign) or is_docstring(node)


def _documented(side: Snapshot, path: str) -> dict[str, ast.Module | Definition]:
    tree = module(side, path)
    return {"": tree, **dict(definitions(tree))}


def _doctest_edits(code: Snapshot, tests: Snapshot, path: str) -> list[Splice]:
    """The edits that give a file of `code` the docstring examples that `tests` has."""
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
            edits.append(before(first, repr(want)))
    return edits
