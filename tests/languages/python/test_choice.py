import sys
from contextlib import closing

import pytest

from reviewer.change import Snapshot, Store, load_change
from reviewer.languages.python.environment.interpreter import Interpreter
from reviewer.languages.python.runners.choice import choose_framework
from reviewer.policy import load_policy

CASE = "import unittest\nclass A(unittest.TestCase):\n    def test_a(self): pass\n"
PLAIN = "def test_a(): pass\n"
SITE = {"manage.py": "import django", "a/tests.py": CASE, "b/tests.py": CASE}
SETTINGS = {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-q'"}


@pytest.mark.parametrize(
    ("files", "installed", "expected"),
    [
        ({"test_a.py": CASE}, "", "unittest"),
        ({"test_a.py": CASE}, "pytest", "pytest"),
        ({"tests.py": CASE}, "pytest", "unittest"),
        ({"test_a.py": CASE + "def load_tests(*_): pass"}, "pytest", "unittest"),
        ({"test_a.py": CASE, "test_b.py": PLAIN}, "", "pytest"),
        ({"test_a.py": "import pytest\n" + CASE}, "", "pytest"),
        ({"test_a.py": "from unittest import mock\n" + PLAIN}, "", "pytest"),
        (SITE, "", "django"),
        (SITE, "pytest", "django"),
        (SITE, "pytest pytest_django", "django"),
        ({**SITE, "test_script.py": PLAIN}, "pytest", "django"),
        ({**SITE, **SETTINGS}, "pytest pytest_django", "pytest"),
        ({**SITE, **SETTINGS}, "", "django"),
        ({**SITE, **SETTINGS, "test_b.py": PLAIN}, "", "pytest"),
        ({**SITE, "conftest.py": "", "test_b.py": PLAIN}, "pytest pytest_django", "pytest"),
        ({"runtests.py": "import django", "tests/test_a.py": CASE}, "pytest", "django"),
        ({"runtests.py": "import unittest", "tests/test_a.py": CASE}, "", "unittest"),
        ({"Makefile": "t:\n\ttool --settings=absent", "test_a.py": CASE}, "", "unittest"),
        ({"manage.py": "import flask_script", "tests.py": CASE}, "", "unittest"),
        ({"example/manage.py": "import django", "tests/test_a.py": CASE}, "", "unittest"),
        ({**SITE, ".review.toml": 'tests.runner = "pytest"'}, "pytest", "pytest"),
        ({**SITE, ".review.toml": 'tests.args = ["--ds=settings"]'}, "pytest", "pytest"),
    ],
)
def test_the_bases_files_decide(repo, tmp_path, monkeypatch, files, installed, expected):
    monkeypatch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
    library = tmp_path / "site-packages"
    for name in installed.split():
        (library / name).mkdir(parents=True)
        (library / name / "__init__.py").touch()
    python = Interpreter(
        executable=sys.executable,
        version=(3, 11, 0),
        prefixes=(),
        path=(library,),
        editable=(),
        copied=(),
        user_base=None,
    )
    commit = repo.commit(files)
    repo.write({"pytest.ini": "", "test_new.py": PLAIN})
    with closing(Store(repo.path, tmp_path)) as store:
        base = Snapshot.of(store, commit)
        limits = {"max_files": 9, "max_lines": 99}
        change = load_change(store, commit, base, head=None, staged=False, **limits)
        assert choose_framework(change, load_policy(base.text).tests, ".", python).name == expected
