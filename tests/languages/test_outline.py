import ast
import pickle
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

import reviewer
from reviewer.languages import language_of
from reviewer.testing import TestId

read = language_of("a.py").grammar.read


def test_outlines_agree_with_pythons_own_parser():
    """A waiver is stored under a hash of a definition's lines, so they must not shift."""
    for file in Path(reviewer.__file__).parent.rglob("*.py"):
        source = file.read_text()
        expected = {
            (node.name, min(n.lineno for n in (node, *node.decorator_list)), node.end_lineno)
            for node in ast.walk(ast.parse(source))
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        }
        assert {(s.name, s.lines[0], s.lines[-1]) for s in read(source).scopes} == expected, file


def test_tests_and_variables_are_named_by_their_class():
    outline = read(
        "LIMIT = 1\n"
        "class TestCart[T]:\n"
        "    def test_total(self):\n"
        "        self.rows = local = 2\n"
        "        def test_inner(): ...\n"
    )
    assert list(outline.tests) == [("TestCart", "test_total")]
    assert [each.names for each in outline.variables] == [("LIMIT",), ("TestCart", "rows")]


@given(st.text(), st.lists(st.text(), max_size=3), st.text())
def test_an_id_keeps_its_parts_whatever_a_title_holds(path, names, case):
    test, adapter = TestId(path, *names, case=case), TypeAdapter(TestId)
    for copy in (adapter.validate_json(adapter.dump_json(test)), pickle.loads(pickle.dumps(test))):
        assert (copy.path, copy.names, copy.case) == (path, tuple(names), case)
    assert TestId(path).covers(test) and test.function.covers(test)
