"""What a file is, going by its path alone.

Code that has a `Project` asks `project.test_files` about tests, which adds the project's settings.
"""

import re

_TEST_MODULE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_TEST_SUPPORT = re.compile(r"(^|/)(tests?|__tests__)/|^testing/|(^|/)conftest\.py$")
_PYTEST_SETTINGS = {
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml"),
    *("pyproject.toml", "tox.ini", "setup.cfg"),
}
_DOC = re.compile(
    r"\.(md|rst|adoc)$|(^|/)(docs?|changelog\.d)/|(^|/)(README|CHANGE|NEWS|HISTORY)[^/]*$"
)
_NATIVE = re.compile(r"\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|rs|f90|cu)$")
_LOCK = re.compile(
    r"\.lock$|(^|/)(package-lock\.json|pnpm-lock\.yaml|go\.sum|pylock(\.\w+)?\.toml)$"
)
_GENERATED = re.compile(r"_pb2(_grpc)?\.pyi?$|\.min\.(js|css)$|\.(js|css)\.map$")


def is_python(path: str) -> bool:
    return path.endswith((".py", ".pyi"))


def is_test_module(path: str) -> bool:
    return "test" in path and bool(_TEST_MODULE.search(path))


def is_test(path: str) -> bool:
    """A test, or a helper or data file that belongs to the tests."""
    return "test" in path and bool(_TEST_MODULE.search(path) or _TEST_SUPPORT.search(path))


def is_source(path: str) -> bool:
    return is_python(path) and not is_test(path)


def is_pytest_settings(path: str) -> bool:
    return path.rpartition("/")[2] in _PYTEST_SETTINGS


def is_doc(path: str) -> bool:
    return bool(_DOC.search(path)) and not is_python(path)


def is_native(path: str) -> bool:
    return bool(_NATIVE.search(path))


def is_lock(path: str) -> bool:
    return bool(_LOCK.search(path))


def is_generated(path: str) -> bool:
    return bool(_GENERATED.search(path))
