"""The names that Python's tools give a meaning to."""

import re

CONDA_FILES = ("environment.yml", "environment.yaml")
MANIFESTS = ("pyproject.toml", "setup.cfg", "setup.py", "Pipfile", *CONDA_FILES)
PYTHON_LOCK = re.compile(r"(uv|poetry|pdm|Pipfile)\.lock|pylock(\.[\w-]+)?\.toml")

_LIST = re.compile(r"requirements/[^/]+\.(txt|in)|[^/]*(requirements|constraints)[^/]*\.(txt|in)")
PYTEST_FILES = ("pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml")
_TEST_MODULE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_ENDINGS = (*MANIFESTS, ".lock", ".toml", ".txt", ".in")


def is_dependency_file(path: str) -> bool:
    """Whether a file is a manifest, a lock or a requirements file of some folder."""
    if not path.endswith(_ENDINGS):
        return False
    parts = path.split("/")
    listed = _LIST.fullmatch(parts[-1]) or _LIST.fullmatch("/".join(parts[-2:]))
    return parts[-1] in MANIFESTS or bool(listed or PYTHON_LOCK.fullmatch(parts[-1]))


def is_named_as_test(path: str) -> bool:
    """For finding projects and their runners. Once a project is known, ask for the file's role."""
    return "test" in path and bool(_TEST_MODULE.search(path))
