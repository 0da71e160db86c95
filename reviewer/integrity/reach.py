"""Which changed lines the head's tests run. It is measured in the run that all checks share."""

import ast
import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from reviewer.checks.tests import head_suite
from reviewer.execution import SuiteRun, Tree, Workspace
from reviewer.findings import Finding
from reviewer.integrity.harness import KIT, Harness
from reviewer.integrity.rules import finding, some
from reviewer.integrity.syntax import is_docstring, last_name, module, span
from reviewer.text import count

_EXCLUDED = re.compile(r"#\s*pragma:?\s*no\s*cover|^\s*if .*(TYPE_CHECKING|__name__ ==)", re.I)
_COMPILERS = re.compile(r"jit|vectorize|compile|kernel")
_NOT_CODE = (ast.Pass, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)


@dataclass(frozen=True)
class Probe:
    path: str
    statement: ast.stmt
    at: ast.stmt | ast.expr
    """The statement itself or, if it has a body, the expression that it starts with."""


@dataclass(frozen=True)
class Reach:
    run: SuiteRun
    reached: dict[Probe, set[str]]
    """With the passing tests that got there. None do so while a module is imported."""
    missed: list[Probe]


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
    # A function that another compiler takes over could not hold a probe.
    if any(_COMPILERS.search(last_name(d)) for d in getattr(node, "decorator_list", ())):
        return
    for child in ast.iter_child_nodes(node):
        number = getattr(child, "lineno", 1)
        if isinstance(child, ast.expr) or _EXCLUDED.search("".join(lines[number - 1 : number])):
            continue
        if isinstance(child, ast.stmt):
            if added.isdisjoint(span(child)):
                continue
            at = _start(child)
            if at and not added.isdisjoint(range(child.lineno, (at.end_lineno or 0) + 1)):
                yield Probe(path, child, at)
        yield from _probes(path, child, lines, added)


def changed_statements(harness: Harness) -> list[Probe]:
    head = harness.change.head
    return harness.workspace.once(
        "changed statements",
        lambda: [
            probe
            for f in harness.product
            for probe in _probes(f.path, module(head, f.path), head.lines(f.path), f.added)
        ],
    )


def watch_lines(workspace: Workspace, tree: Tree) -> list[Path]:
    """Make a tree of the head ready for measuring. Gives the plugins that its run needs."""
    policy = workspace.policy.integrity
    if not policy.enabled or not (policy.coverage or policy.mutation_seconds):
        return []
    places: dict[str, dict[str, int]] = defaultdict(dict)
    for number, probe in enumerate(changed_statements(Harness(workspace))):
        place = f"{probe.statement.lineno}:{probe.statement.col_offset}"
        places[str(tree.root / probe.path)][place] = number
    job = {"places": places, "every_test": bool(policy.mutation_seconds)}
    (tree.io / "lines.json").write_text(json.dumps(job))
    return [KIT / "demur_lines.py"] if places else []


def head_run(harness: Harness) -> SuiteRun:
    return head_suite(harness.workspace, watch_lines)


def measure(harness: Harness) -> Reach:
    run, probes = head_run(harness), dict(enumerate(changed_statements(harness)))
    reached: dict[Probe, set[str]] = {}
    unwatched: list[object] = []
    for event in run.extra:
        match event:
            case {"kind": "reached", "probe": int(number), "test": str(test)} if number in probes:
                reached.setdefault(probes[number], set()).update(
                    {harness.from_root(test)} & run.passed
                )
            case {"kind": "unwatched", "probes": list(numbers)}:
                unwatched += numbers
    missed = [p for number, p in probes.items() if p not in reached and number not in unwatched]
    return Reach(run, reached, missed)


def _ranges(lines: set[int]) -> list[str]:
    starts = sorted(line for line in lines if line - 1 not in lines)
    ends = sorted(line for line in lines if line + 1 not in lines)
    return [f"{a}-{b}" if a < b else str(a) for a, b in zip(starts, ends, strict=True)]


def uncovered(harness: Harness, reach: Reach) -> Iterator[Finding]:
    missed = defaultdict(set)
    for probe in reach.missed:
        missed[probe.path].add(probe.statement.lineno)
    for path, lines in missed.items():
        listed = some(_ranges(lines), 20)
        message = f"no test runs {count(len(lines), 'changed line')}: {listed}"
        found = finding("uncovered-lines", message, harness.change.head, path, min(lines))
        yield found.identified("uncovered-lines")
