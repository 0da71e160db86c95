"""Both sides of a review get one seed for hashing and shuffling, and the rerun command has it."""

import shlex
import subprocess
import sys

from support.repo import SHOP, check, only

from reviewer.languages.python.runners.bytecode import FEWEST_FILES

SHOWS_SEED = """\
    import os

    def test_seed(pytestconfig):
        assert not f"{os.environ['PYTHONHASHSEED']} {pytestconfig.getoption('randomly_seed')}"
    """


def test_each_edit_has_a_new_seed_which_the_rerun_command_repeats(repo):
    plugin = (
        "def pytest_addoption(parser):\n    parser.addoption('--randomly-seed', default='default')"
    )
    repo.change({**SHOP, **only("tests"), "conftest.py": plugin}, {"test_seed.py": SHOWS_SEED})
    first, second = repo.facts(), repo.write({"notes.txt": ""}).facts()
    seed = check(second, "tests").seed
    assert check(first, "tests").seed != seed
    assert f"{seed} {seed}" in second.findings[0].message
    words = shlex.split(second.findings[0].rerun)
    words[2] = sys.executable
    done = subprocess.run(words, cwd=repo.path, capture_output=True, text=True)
    assert f"{seed} {seed}" in done.stdout


def test_kept_bytecode_hides_no_warning(repo, sandbox):
    files = {f"tests/test_{n}.py": "def test_a(): pass\n" for n in range(FEWEST_FILES)}
    repo.change({**SHOP, **only("tests"), **files, "shop/__init__.py": "D = '\\d'"}, {"a.txt": ""})
    assert repo.facts().verdict == "needs-human"
    repo.write({"pytest.ini": "[pytest]\nfilterwarnings = error"})
    assert repo.facts().verdict == "blocked"
