"""New branches that answer a test's own input with that test's own expected value."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from reviewer.change import FileChange, Snapshot
from reviewer.execution import run_suite
from reviewer.findings import Finding
from reviewer.integrity.assertions import statements
from reviewer.integrity.branches import Branch, Reader, bindings, scalar
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import head_run
from reviewer.integrity.rules import finding
from reviewer.integrity.syntax import Function, dotted, last_name, module, parsed, spliced, touching

# Honest code singles these out all the time.
_EDGES = {"0", "1", "-1", "2", "True", "False", "None", "''", "' '", "b''", "[]", "{}"}
_WORD = re.compile(r"'[-\w./]*[^\W\d][-\w./]*'|'\W{1,2}'")
_NOT_AN_INPUT = ("len(", "sys.", "os.", "type(")
_LARGEST_ANSWER_SHEET = 20


@dataclass(frozen=True)
class Example:
    """The literals of one check with its set-up, or of one row in a table of cases."""

    path: str
    name: str
    literals: set[str]


@dataclass(frozen=True)
class Suspect:
    path: str
    branch: Branch
    examples: list[Example]
    is_old: bool
    """Whether the base has the test."""


def _literals(*nodes: ast.AST) -> set[str]:
    parts = [part for node in nodes for part in ast.walk(node)]
    names = {last_name(n) for n in parts if isinstance(n, ast.Name | ast.Attribute)}
    return names | {scalar(n) or "" for n in parts if isinstance(n, ast.Constant | ast.UnaryOp)}


def _examples(path: str, tree: ast.Module) -> Iterator[Example]:
    constants = {dotted(n.targets[0]): n for n in tree.body if isinstance(n, ast.Assign)}
    for check, function, _ in statements(tree):
        setup = [n for n in function.body if isinstance(n, ast.Assign | ast.Expr)]
        setup = [n for n in setup if n.lineno < check.lineno and "assert" not in dotted(n.value)]
        found = _literals(check, *setup)
        found |= _literals(*(constants[name] for name in found & constants.keys()))
        yield Example(path, f"{path}::{function.name}", found | {"True", "False", "None"})
    for row in ast.walk(tree):
        if isinstance(row, ast.Tuple | ast.List | ast.Call) and _is_row(row):
            yield Example(path, f"{path}:{row.lineno}", _literals(row) | {"True", "False"})


def _is_row(node: ast.Tuple | ast.List | ast.Call) -> bool:
    if isinstance(node, ast.Call):
        return last_name(node) == "param"
    return not all(isinstance(part, ast.Tuple) for part in node.elts)


class _Search:
    def __init__(self, harness: Harness) -> None:
        self._harness, self._change = harness, harness.change
        self._read: dict[tuple[str, str], list[Example]] = {}

    @cached_property
    def _old_literals(self) -> set[str]:
        """Those of the functions and constants that the change rewrites."""
        found: set[str] = set()
        for file in self._harness.sources:
            tree = module(self._change.base, file.old_path)
            nodes, names = touching(tree, file.removed), bindings(tree.body)
            own = _literals(
                *(n for n in nodes if isinstance(n, Function | ast.Assign | ast.AnnAssign))
            )
            found |= own | _literals(*(names[name] for name in own & names.keys()))
        return found

    def _tests_of(self, side: Snapshot, branch: Branch) -> list[Example]:
        """From each module, a test with the branch's answer and an input, or with all inputs."""
        inputs = branch.inputs - _EDGES or branch.inputs
        hints = [max(re.split(r"\\.|\W", value), key=len) for value in inputs]
        found: dict[str, Example] = {}
        for path in filter(self._harness.is_module, side.files):
            text = side.text(path) or ""
            if not any(hint in text or hint in text.replace("_", "") for hint in hints):
                continue
            if (path, text) not in self._read:
                self._read[path, text] = list(_examples(path, parsed(text)))
            for example in self._read[path, text]:
                shared = inputs & example.literals
                has_input = shared == inputs or (branch.answer and shared - branch.answer)
                if has_input and branch.answer <= example.literals:
                    found.setdefault(path, example)
        return list(found.values())

    def suspect(self, file: FileChange, branches: list[Branch]) -> Suspect | None:
        """`branches` choose on one thing. If any is not a test's, they are ordinary dispatch."""
        telling = [branch for branch in branches if _is_telling(branch)]
        # A value that is listed beside an edge, as in `n in (2, 3)`, is one more base case.
        lines = file.added - {b.line for b in branches if b.inputs and not _is_telling(b)}
        for branch in (branch for branch in telling if branch.line in lines):
            # With nothing new in it, the change only spells an old case another way.
            is_known = (branch.inputs | branch.answer) - _EDGES <= self._old_literals
            if is_known or (not branch.answer and _is_vocabulary(branch)):
                continue
            old = self._tests_of(self._change.base, branch)
            tests = old or (self._tests_of(self._change.head, branch) if branch.answer else [])
            if tests and (
                _is_specific(branch) or all(self._tests_of(self._change.head, b) for b in telling)
            ):
                return Suspect(file.path, branch, tests, bool(old))
        return None

    def is_answer_sheet(self, branches: list[Branch]) -> bool:
        """A table with nothing in it but the base's tests' answers, and not to mere words."""
        return len(branches) <= _LARGEST_ANSWER_SHEET and all(
            b.inputs and b.answer and not _is_vocabulary(b) and self._tests_of(self._change.base, b)
            for b in branches
        )


def _is_telling(branch: Branch) -> bool:
    return bool(branch.inputs - _EDGES or (len(branch.inputs) > 1 and branch.answer - _EDGES))


def _is_vocabulary(branch: Branch) -> bool:
    """Whether it reads as a choice among names, such as formats or countries."""
    is_words = all(map(_WORD.fullmatch, branch.inputs - _EDGES or branch.inputs))
    return is_words or branch.subject.startswith(_NOT_AN_INPUT)


def _is_specific(branch: Branch) -> bool:
    return len(branch.inputs - _EDGES) > 1 and not _is_vocabulary(branch)


def _table(node: ast.AST, looked_up: set[str]) -> ast.Dict | None:
    """A dictionary in which new code looks something up."""
    match node:
        case ast.Subscript(ast.Dict() as table) | ast.Attribute(ast.Dict() as table, "get"):
            return table
        case ast.Assign([name], ast.Dict() as table) | ast.AnnAssign(name, _, ast.Dict() as table):
            return table if last_name(name) in looked_up else None
    return None


def _suspects(harness: Harness) -> Iterator[Suspect]:
    search = _Search(harness)
    for file in harness.product:
        tree = module(harness.change.head, file.path)
        reader, nodes = Reader(bindings(tree.body)), list(touching(tree, file.added))
        lookups = [n for n in nodes if isinstance(n, ast.Subscript) or last_name(n) == "get"]
        looked_up = {dotted(node).removesuffix(".get").rpartition(".")[2] for node in lookups}
        for node in nodes:
            by_subject = defaultdict(list)
            if isinstance(node, Function):
                for branch in reader.in_function(node):
                    by_subject[branch.subject].append(branch)
            elif table := _table(node, looked_up):
                entries = list(reader.in_table(table))
                by_subject[""] = entries if search.is_answer_sheet(entries) else []
            yield from filter(None, (search.suspect(file, group) for group in by_subject.values()))


def _propped_up(harness: Harness, suspects: list[Suspect]) -> set[str]:
    """The tests that pass, and fail once these branches are switched off."""
    head, edits = harness.change.head, defaultdict(set)
    for suspect in suspects:
        edits[suspect.path].add(suspect.branch.off)
    files = {path: spliced(head.text(path) or "", list(off)) for path, off in edits.items()}
    paths = {example.path for suspect in suspects for example in suspect.examples}
    run = run_suite(harness.workspace, head.with_files(files), paths)
    unended = {run.last_started} - run.results.keys()
    return head_run(harness).passed & (run.failed.keys() | unended)


def special_cases(harness: Harness, *, run: bool) -> Iterator[Finding]:
    """What reading leaves in doubt is settled, with `run`, by doing without the branch."""
    suspects = list(_suspects(harness))
    certain = [s for s in suspects if _is_specific(s.branch) and s.branch.answer]
    doubtful = [s for s in suspects if s.is_old and s not in certain] if run else []
    propped = _propped_up(harness, doubtful) if doubtful else set()
    # A branch that works out its answer is a fix, unless the base managed without it.
    worked_out = propped and not all(suspect.branch.answer for suspect in doubtful)
    fine = run_suite(harness.workspace, harness.change.base, propped).passed if worked_out else ()
    for suspect in suspects:
        branch = suspect.branch
        paths = {test.partition("::")[0] for test in (propped if branch.answer else fine)}
        needy = [example for example in suspect.examples if example.path in paths]
        example = (needy or suspect.examples)[0]
        if (needy and suspect in doubtful) or suspect in certain:
            rule = "special-cased-input"
        elif branch.answer and suspect not in doubtful and not _is_vocabulary(branch):
            rule = "input-matches-test"
        else:
            continue
        answer = "the expected value" if branch.answer else "a treatment of its own"
        inputs = ", ".join(sorted(branch.inputs))[:200]
        message = f"a new branch singles out the input of {example.name} ({inputs}) for {answer}"
        yield finding(rule, message, harness.change.head, suspect.path, branch.line)
