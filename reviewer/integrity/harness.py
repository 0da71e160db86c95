"""Which files are the tests' and which are the code's, and trees that mix the two sides."""

import ast
import posixpath
import re
import sys
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path

from reviewer.change import FileChange, Snapshot
from reviewer.change.kinds import is_pytest_settings, is_test, is_test_module
from reviewer.execution import Workspace
from reviewer.integrity.settings import Values, section
from reviewer.integrity.syntax import definitions, module, replacing, spliced
from reviewer.text import printable

KIT = Path(__file__).parent / "kit"

_SUPPORT = re.compile(
    r"(^|/)(_?(testing|testutils?|testhelpers?|testlib)(/|\.py$)|(site|user)customize(/|\.py$))"
    r"|\.(dist|egg)-info/|\.pth$"
)
_DATA = re.compile(
    r"(^|/)(_*snapshots?_*|test[-_]?data|fixtures|goldens?|cassettes|expected)/"
    r"|\.(ambr|snap|golden|feature)$"
)
_TOOLING = re.compile(
    r"(^|/)(setup|noxfile|tasks|dodo|manage|__main__|run_?tests)\.py$"
    r"|^(scripts?|tools|docs?|examples|benchmarks|\.github)/"
)
_TOP_LEVEL = re.compile(r"(?:src/)?(\w+)(?:\.py|/__init__\.py)")


class Harness:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.change = workspace.change

    @cached_property
    def _settings(self) -> Values:
        """The base's pytest settings, by their bare names."""
        values: Values = {}
        for name in ("setup.cfg", "tox.ini", "pyproject.toml", "pytest.ini", "pytest.toml"):
            path = posixpath.normpath(f"{self.workspace.project.path}/{name}")
            found = section(self.change.base, path, "pytest")
            values |= {key.rpartition(".")[2]: value for key, value in found.items()}
        return values

    @cached_property
    def _options(self) -> str:
        return " ".join([*self._settings.get("addopts", ()), *self.workspace.policy.tests.args])

    @cached_property
    def _plugins(self) -> tuple[str, ...]:
        """Paths' endings of the modules that the base loads into pytest."""
        names = re.findall(r"(?:^| )-p ?([\w.]+)", self._options)
        for path in self.change.base.files:
            if posixpath.basename(path) == "conftest.py":
                text = self.change.base.text(path) or ""
                for listed in re.findall(r"pytest_plugins\b.*?=\s*([\[(][^\])]*|.*)", text):
                    names += re.findall(r"['\"]([\w.]+)['\"]", listed)
        return tuple(f"/{name.replace('.', '/')}.py" for name in names)

    def is_module(self, path: str) -> bool:
        """Whether pytest looks for tests in this file."""
        name = posixpath.basename(path)
        patterns = [p for p in self._settings.get("python_files", ()) if p != "*.py"]
        return is_test_module(path) or any(fnmatchcase(name, pattern) for pattern in patterns)

    def holds(self, path: str) -> bool:
        base, head = self.change.base, self.change.head
        if is_pytest_settings(path) and not path.endswith(".py"):
            # The rest of such a file, the version for one, belongs with the code.
            comes_or_goes = "pytest." in path and (path in base) != (path in head)
            return comes_or_goes or section(base, path, "pytest") != section(head, path, "pytest")
        if is_test(path) or self.is_module(path) or _SUPPORT.search(path):
            return True
        if path.endswith(".py"):
            return f"/{path}".endswith(self._plugins) or self._shadows(path)
        is_doctest = "--doctest-glob" in self._options and ">>> " in (base.text(path) or "")
        return is_doctest or bool(_DATA.search(path))

    def _shadows(self, path: str) -> bool:
        """Whether a new module takes the place of a library."""
        top = _TOP_LEVEL.fullmatch(posixpath.relpath(path, self.workspace.project.path))
        python = self.workspace.python
        if not top or path in self.change.base or top[1] in python.copied:
            return False
        return top[1] in sys.stdlib_module_names or python.has(top[1])

    @cached_property
    def changed(self) -> set[str]:
        """The harness's paths that differ between the sides."""
        return set(filter(self.holds, {*self.change.by_old_path, *self.change.by_new_path}))

    @cached_property
    def sources(self) -> list[FileChange]:
        """The changed Python files of the code under test."""
        files = self.workspace.files
        return [f for f in files if f.path.endswith(".py") and f.path not in self.changed]

    @cached_property
    def product(self) -> list[FileChange]:
        """The sources that gain lines, less build scripts, examples and the like."""
        project = self.workspace.project.path
        inner = {file: posixpath.relpath(file.path, project) for file in self.sources if file.added}
        return [file for file, path in inner.items() if not _TOOLING.search(path)]

    @cached_property
    def doctests(self) -> list[str]:
        """Source files in which the change edits an example that pytest runs."""
        if "--doctest-modules" not in self._options:
            return []
        paths = [file.path for file in self.sources if file.old_path == file.new_path]
        return [path for path in paths if _graft(self.change.head, self.change.base, path)]

    def from_root(self, test: str) -> str:
        """A test's id as pytest gives it, with its path from the repository's root."""
        path, separator, name = printable(test).partition("::")
        return posixpath.normpath(f"{self.workspace.project.path}/{path}") + separator + name

    def mixed(self, *, tests: Snapshot, code: Snapshot) -> Snapshot:
        """One side's tests and settings around the other side's code."""
        grafts = {path: text for path in self.doctests if (text := _graft(code, tests, path))}
        return code.taking(tests, self.changed.__contains__).with_files(grafts)


def _graft(code: Snapshot, tests: Snapshot, path: str) -> bytes | None:
    """A file of `code` with the docstring examples that `tests` has, if they differ."""
    trees = module(code, path), module(tests, path)
    ours, theirs = ({"": tree, **dict(definitions(tree))} for tree in trees)
    edits = []
    for name in ours.keys() & theirs.keys():
        node, other = ours[name], theirs[name]
        assert isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
        assert isinstance(other, ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef)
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
