"""Which changed lines the head's tests run.

Tracing slows every line of a suite, and a line that no test runs takes the whole suite to prove.
So a probe is written into each changed statement instead, and the rest runs at full speed.
"""

import ast
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from reviewer.errors import StepError
from reviewer.execution import SuiteRun, Tree, prepare, run_pytest
from reviewer.findings import Finding
from reviewer.integrity.gaming import product_files
from reviewer.integrity.harness import Harness
from reviewer.integrity.rules import finding, some
from reviewer.integrity.runs import KIT
from reviewer.integrity.selection import parts
from reviewer.integrity.syntax import (
    Definition,
    before,
    definitions,
    is_docstring,
    module,
    span,
    spliced,
)
from reviewer.text import count

_EXCLUDED = re.compile(r"#\s*pragma:?\s*no\s*cover|^\s*if .*(TYPE_CHECKING|__name__ ==)", re.I)
_NOT_CODE = (ast.Pass, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)


@dataclass(frozen=True)
class Probe:
    path: str
    statement: ast.stmt
    at: ast.stmt | ast.expr
    """The statement itself or, if it has a body, the expression that it starts with."""


@dataclass(frozen=True)
class Reach:
    probes: list[Probe]
    tests: dict[int, set[str]]
    """For each probe that was reached, the passing tests that did. None do so while importing."""
    run: SuiteRun


def _start(node: ast.stmt) -> ast.stmt | ast.expr | None:
    match node:
        case ast.If(first) | ast.While(first) | ast.Match(first):
            return first
        case ast.For(_, first) | ast.AsyncFor(_, first):
            return first
        case ast.With([item, *_]) | ast.AsyncWith([item, *_]):
            return item.context_expr
        case ast.AnnAssign(value=None):
            return None
    return (
        None if hasattr(node, "body") or is_docstring(node) or isinstance(node, _NOT_CODE) else node
    )


def _probes(path: str, node: ast.AST, lines: list[str], added: frozenset[int]) -> Iterator[Probe]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr) or _EXCLUDED.search(lines[getattr(child, "lineno", 1) - 1]):
            continue
        if isinstance(child, ast.stmt):
            if added.isdisjoint(span(child)):
                continue
            at = _start(child)
            if at and not added.isdisjoint(range(child.lineno, (at.end_lineno or 0) + 1)):
                yield Probe(path, child, at)
        yield from _probes(path, child, lines, added)


def find_probes(harness: Harness) -> list[Probe]:
    head = harness.change.head
    return [
        probe
        for file in product_files(harness)
        for probe in _probes(file.path, module(head, file.path), head.lines(file.path), file.added)
    ]


def _probed_tree(harness: Harness, probes: list[Probe]) -> Tree:
    head, edits = harness.change.head, defaultdict(list)
    for number, probe in enumerate(probes):
        mark, at = f"__import__('demur_probes').seen[{number}]", probe.at
        if isinstance(at, ast.stmt):
            edits[probe.path].append(before(at, f"{mark}; "))
        else:
            end = at.end_lineno or 0, at.end_col_offset or 0
            edits[probe.path] += [before(at, f"({mark} or ("), (*end, *end, "))")]
    files = {path: spliced(head.text(path) or "", changes) for path, changes in edits.items()}
    return prepare(harness.workspace, head.with_files(files))


def _edited_tests(harness: Harness) -> set[str]:
    """Tests whose own text is new: the likeliest to run the new code."""
    change, found = harness.change, set()
    for file in harness.workspace.files:
        if file.new_path and harness.is_module(file.path):
            old, new = parts(change.base, file.old_path), parts(change.head, file.path)
            found |= {f"{file.path}::{n}" for n in new.tests if new.tests[n] != old.tests.get(n)}
    return found


def _hints(harness: Harness, probes: list[Probe]) -> dict[str, object]:
    """Test files and test names that mention what holds the probes."""
    head, project = harness.change.head, harness.workspace.project
    names = set()
    for path in {probe.path for probe in probes}:
        lines = {probe.statement.lineno for probe in probes if probe.path == path}
        holders: Iterator[tuple[str, Definition]] = definitions(module(head, path))
        names |= {node.name for _, node in holders if not lines.isdisjoint(span(node))}
        names.add(posixpath.basename(path).removesuffix(".py"))
    names = {name.strip("_") for name in names if not name.startswith("__")} - {""}
    likely = {}
    for path in filter(harness.is_module, filter(project.holds, head.files)):
        text = path + (head.text(path) or "")
        likely[posixpath.relpath(path, project.path)] = sum(name in text for name in names)
    return {"likely": likely, "words": sorted(name.lower().replace("_", "") for name in names)}


def measure(harness: Harness, probes: list[Probe], *, every_test: bool) -> Reach:
    """With `every_test` the whole suite runs. Without, it stops when every probe is reached."""
    workspace, tree = harness.workspace, _probed_tree(harness, probes)
    log, job = tree.io / "probes.log", tree.io / "probes.json"
    settings = {"log": str(log), "count": len(probes), "every_test": every_test}
    edited = set() if every_test else _edited_tests(harness)
    for select in [edited, None] if edited else [None]:
        missed = [p for n, p in enumerate(probes) if n not in _read(tree.read(log))]
        hints = {"likely": {}, "words": []} if select or every_test else _hints(harness, missed)
        job.write_text(json.dumps(settings | hints))
        run = run_pytest(
            workspace,
            tree,
            select=select,
            args=["--assert=plain"] if select else [],
            plugins=[KIT / "demur_probes.py"],
            env={"DEMUR_PROBES": str(job)},
        )
        if len(reached := _read(tree.read(log))) == len(probes):
            break
    workspace.discard(tree)
    if len(reached) < len(probes) and run.problem:
        raise StepError(f"while measuring coverage, {run.problem}", "integrity.coverage = false")
    prefix = "" if workspace.project.path == "." else f"{workspace.project.path}/"
    tests = {n: {prefix + test for test in found} & run.passed for n, found in reached.items()}
    return Reach(probes, tests, run)


def _read(log: bytes | None) -> dict[int, set[str]]:
    reached: dict[int, set[str]] = {}
    for line in (log or b"").splitlines():
        number, _, test = line.partition(b" ")
        with suppress(ValueError):
            reached.setdefault(int(number), set()).add(str(json.loads(test)))
    return reached


def uncovered(harness: Harness, reach: Reach) -> Iterator[Finding]:
    missed = defaultdict(list)
    for number, probe in enumerate(reach.probes):
        if number not in reach.tests:
            missed[probe.path].append(probe.statement.lineno)
    for path, lines in missed.items():
        listed = some([str(line) for line in sorted(set(lines))], 20)
        message = f"no test runs {count(len(set(lines)), 'changed line')}: {listed}"
        found = finding("uncovered-lines", message, harness.change.head, path, min(lines))
        yield found.identified("uncovered-lines")
