"""One answer to "what is this file"."""

import pytest

from reviewer.session import open_session

TEST = "def test_it():\n    assert 1 + 1 == 2\n"
FILES = {
    "app/__init__.py": ("source", ""),
    "app/main.py": ("source", "from app import test_mode\nfrom scripts.export import rows\n"),
    "app/test.py": ("source", "class Client: ...\n"),
    "app/test_mode.py": ("source", "def test_connection():\n    return True\n"),
    "app/test_main.py": ("test", TEST),
    "app/testing.py": ("source", "def client(): ...\n"),
    "app/page.html": ("source", ""),
    "web/__init__.py": ("source", ""),
    "web/test/__init__.py": ("source", ""),
    "web/test/client.py": ("source", "class Client: ...\n"),
    "web/tests/__init__.py": ("support", ""),
    "web/tests/test_views.py": ("test", TEST),
    "scripts/export.py": ("source", "from scripts import shared\n"),
    "scripts/shared.py": ("source", ""),
    "scripts/release.py": ("tooling", ""),
    "setup.py": ("tooling", ""),
    "README.md": ("tooling", ""),
    "tests/test_main.py": ("test", f"from scripts import release\n{TEST}"),
    "tests/helpers.py": ("support", ""),
    "tests/rows.csv": ("support", ""),
    "conftest.py": ("support", ""),
    "checks/check_main.py": ("test", TEST),
    "pytest.ini": ("settings", "[pytest]\npython_files = test_*.py check_*.py\n"),
    "requirements.txt": ("settings", ""),
    "sitecustomize.py": ("settings", ""),
}


def test_each_file_has_one_role(repo):
    repo.commit({path: text for path, (_, text) in FILES.items()})
    with open_session(repo.path) as session:
        roles = {path: session.role(path) for path in FILES}
    assert roles == {path: role for path, (role, _) in FILES.items()}


@pytest.mark.parametrize(
    ("path", "imported", "role"),
    [("scripts/job.py", "scripts.job", "source"), ("tests/helpers.py", "tests.helpers", "support")],
)
def test_a_new_import_ships_a_script_and_cannot_take_a_helper_from_the_tests(
    repo, path, imported, role
):
    repo.change({"app.py": "", path: "", "tests/test_a.py": TEST}, {"app.py": f"import {imported}"})
    with open_session(repo.path) as session:
        assert session.role(path) == role
