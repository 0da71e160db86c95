import ast
import glob
import json
import os
import subprocess
import sys

import pytest
from support.repo import only

from reviewer.languages.python import nodes as syntax


@pytest.fixture
def newer(monkeypatch):
    monkeypatch.setattr(syntax, "_newer", {})
    minor = sys.version_info.minor + 1
    places = ["/usr/bin", "/usr/local/bin", os.path.expanduser("~/.pyenv/versions/*/bin")]
    found = [p for f in places for n in (minor, minor + 1) for p in glob.glob(f"{f}/python3.{n}")]
    return found[-1] if found else pytest.skip("no newer Python is installed")


def test_a_tree_survives_the_journey():
    source = "def f(a=b'x', *b: ..., c=1j):\n    return [f'{a!r:>{c}}', None, 1e999, *b]\ndel a\n"
    text = subprocess.check_output([sys.executable, syntax._SCRIPT], input=source, text=True)
    tree = json.loads(text, object_hook=syntax._decode)
    assert ast.dump(tree, include_attributes=True) == ast.dump(
        ast.parse(source), include_attributes=True
    )


def test_syntax_that_only_the_projects_python_knows(repo, newer):
    source = "type Pair[T] = tuple[T, T]\n\ndef first[T](pair: Pair[T]) -> T:\n    return pair[0]\n"
    repo.change({**only("types"), "mypy.ini": "[mypy]"}, {"box.py": source})
    assert repo.facts(python=newer).findings == ()
    assert syntax.parse(source).body[1].name == "first"
