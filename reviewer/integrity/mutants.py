"""Small faults put into the changed lines, to see whether any test notices."""

import ast
import copy
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import zip_longest

from reviewer.execution import prepare, run_pytest
from reviewer.findings import Finding, Outcome
from reviewer.integrity.harness import Harness
from reviewer.integrity.reach import Reach
from reviewer.integrity.rules import finding
from reviewer.integrity.syntax import replacing, spliced
from reviewer.text import count, trim

_PAIRS = [
    *((ast.Lt, ast.LtE), (ast.Gt, ast.GtE), (ast.Eq, ast.NotEq), (ast.Is, ast.IsNot)),
    *((ast.In, ast.NotIn), (ast.Add, ast.Sub), (ast.Mult, ast.FloorDiv), (ast.And, ast.Or)),
]
_SWAPS: dict[type, type] = {ast.Div: ast.Mult, **dict(_PAIRS), **{b: a for a, b in _PAIRS}}
_STARTUP_SECONDS = 10


@dataclass(frozen=True)
class Mutant:
    path: str
    node: ast.expr | ast.stmt
    text: str
    tests: set[str]


def _altered(node: ast.AST) -> ast.AST | None:
    twin = copy.copy(node)
    match twin:
        case ast.Compare(_, [first, *rest]):
            twin.ops = [_SWAPS[type(first)](), *rest]
        case ast.BinOp() | ast.BoolOp() | ast.AugAssign() if type(twin.op) in _SWAPS:
            twin.op = _SWAPS[type(twin.op)]()
        case ast.UnaryOp(ast.Not(), operand):
            return operand
        case ast.Constant(bool(value)):
            twin.value = not value
        case ast.Constant(int(value) | float(value)):
            twin.value = value + 1
        case ast.Return(ast.Call() | ast.Name() | ast.Attribute() | ast.Subscript()):
            twin.value = ast.Constant(None)
        case ast.Raise() | ast.Expr(ast.Call()):
            return ast.Pass()
        case _:
            return None
    return twin


def _sites(node: ast.AST) -> Iterator[ast.AST]:
    yield node
    # Messages and annotations are not behaviour that a test owes a check.
    if not isinstance(node, ast.Raise | ast.JoinedStr | ast.Assert):
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _sites(child)


def _mutants(harness: Harness, reach: Reach) -> list[Mutant]:
    """Each statement's first, then each one's second, so that a short budget is spread widely."""
    groups = []
    for probe, tests in reach.reached.items():
        added, group = harness.change.by_new_path[probe.path].added, []
        for node in _sites(probe.at) if tests else ():
            if isinstance(node, ast.expr | ast.stmt) and node.lineno in added:
                text = ast.unparse(twin) if (twin := _altered(node)) else None
                group += [Mutant(probe.path, node, text, tests)] if text else []
        groups.append(group)
    return [mutant for turn in zip_longest(*groups) for mutant in turn if mutant]


def _survives(harness: Harness, reach: Reach, mutant: Mutant, seconds: float) -> bool | None:
    """None when the budget ran out first."""
    workspace, head = harness.workspace, harness.change.head
    text = f"({mutant.text})" if isinstance(mutant.node, ast.expr) else mutant.text
    source = spliced(head.text(mutant.path) or "", [replacing(mutant.node, text)])
    tree = prepare(workspace, head.with_files({mutant.path: source}))
    enough = _STARTUP_SECONDS + 3 * sum(reach.run.results[test].seconds for test in mutant.tests)
    run = run_pytest(
        workspace, tree, select=mutant.tests, args=["--maxfail=1"], seconds=min(enough, seconds)
    )
    workspace.discard(tree)
    if run.ran.code is None and seconds < enough:
        return None
    return bool(run.passed) and not run.failed and not run.problem


def mutate(harness: Harness, reach: Reach) -> Outcome:
    deadline = time.monotonic() + harness.workspace.policy.integrity.mutation_seconds
    mutants, tried = _mutants(harness, reach), 0
    survivors: dict[tuple[str, int], list[str]] = defaultdict(list)
    for mutant in mutants:
        left = deadline - time.monotonic()
        if left <= 0 or (survives := _survives(harness, reach, mutant, left)) is None:
            break
        tried += 1
        if survives:
            swap = f"`{trim(ast.unparse(mutant.node), 100)}` becomes `{trim(mutant.text, 100)}`"
            survivors[mutant.path, mutant.node.lineno].append(swap)
    findings: list[Finding] = []
    for (path, line), swaps in survivors.items():
        message = f"the tests that run this line still pass when {', or when '.join(swaps)}"
        findings.append(finding("surviving-mutant", message, harness.change.head, path, line))
    summary = f"{tried} of {count(len(mutants), 'mutant')} tried"
    return Outcome.of("mutants", "pass", summary, findings)
