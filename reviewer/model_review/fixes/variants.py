"""Running a proof on neighbouring inputs, to catch a special case however it is written.

The base says what is right for each input.
"""

import ast
import copy
from collections.abc import Iterator, Sequence
from itertools import islice

from reviewer.change import FileChange, Snapshot
from reviewer.change.python import module, parsed
from reviewer.findings import Proof
from reviewer.model_review.fixes.cheats import values_in
from reviewer.model_review.proofs.prover import Prover
from reviewer.model_review.proofs.run import ProofRun
from reviewer.model_review.vetting import Function, find_tests

_MOST_VARIANTS = 24
_ORDERINGS = (ast.Lt, ast.LtE, ast.Gt, ast.GtE)


def missed_variant(
    prover: Prover, patched: Snapshot, files: Sequence[FileChange], proof: Proof
) -> str | None:
    """The test with one value changed, if it shows the same regression and the patch misses it."""
    head = prover.project.change.head
    if proof.outcome != "regression" or all(_moves_a_boundary(head, patched, f) for f in files):
        return None
    code, variants = _with_variants(proof.test)
    if not variants:
        return None
    on_base, on_head = prover.run_both(code)
    # A variant keeps the test's expected value, which may not suit its input. The base then fails
    # the assertion too, and its message shows the value that it computed.
    right = _errors(on_base)
    judged = {*on_base.passed, *(f.id for f in on_base.failures if "AssertionError" in f.raised)}
    regressed = {
        failure.id: failure.headline
        for failure in on_head.failures
        if failure.id in judged
        and failure.id.function_name in variants
        and proof.raised in failure.raised
        and failure.headline != right.get(failure.id)
    }
    after = _errors(prover.run(patched, code)) if regressed else {}
    missed = (test for test, error in regressed.items() if after.get(test) == error)
    return next((ast.unparse(variants[test.function_name]) for test in missed), None)


def _errors(run: ProofRun) -> dict[str, str]:
    return {failure.id: failure.headline for failure in run.failures}


class _WithoutBoundaries(ast.NodeTransformer):
    def visit_Compare(self, node: ast.Compare) -> ast.AST:
        is_boundary = all(isinstance(operator, _ORDERINGS) for operator in node.ops)
        return ast.Constant(len(node.ops)) if is_boundary else self.generic_visit(node)


def _moves_a_boundary(head: Snapshot, patched: Snapshot, file: FileChange) -> bool:
    """The fix for an off-by-one mends one input, and the change means its neighbour to differ."""
    before, after = (
        ast.dump(_WithoutBoundaries().visit(copy.deepcopy(module(side, file.path))))
        for side in (head, patched)
    )
    return file.path.endswith(".py") and before == after


def _with_variants(test: str) -> tuple[bytes, dict[str, Function]]:
    """The file with the variants added, and each variant by its name."""
    tree = copy.deepcopy(parsed(test))
    variants: dict[str, Function] = {}
    for body in [tree.body, *(node.body for node in tree.body if isinstance(node, ast.ClassDef))]:
        tests = [function for function in find_tests(tree) if function in body]
        made = (v for each in tests for make in (_longer_lists, _other_values) for v in make(each))
        for variant in islice(made, _MOST_VARIANTS):
            variant.name += f"_variant_{len(variants)}"
            variants[variant.name] = variant
            body.append(variant)
    return ast.unparse(tree).encode(), variants


def _other_values(test: Function) -> Iterator[Function]:
    for value in sorted(values_in([test]), key=repr):
        if isinstance(value, int | float):
            neighbours: list[str | float] = [value + 1, value - 1]
        else:
            neighbours = [value + value[-1]] if isinstance(value, str) else []
        for neighbour in neighbours:
            variant = copy.deepcopy(test)
            for node in ast.walk(variant):
                if isinstance(node, ast.Constant) and node.value == value:
                    node.value = neighbour
            yield variant


def _longer_lists(test: Function) -> Iterator[Function]:
    for index in range(len(_lists(test))):
        variant = copy.deepcopy(test)
        items = _lists(variant)[index].elts
        items.append(items[-1])
        yield variant


def _lists(test: Function) -> list[ast.List]:
    """Not a decorator's, since a longer list of parameters or of their names is no new input."""
    nodes = (node for statement in test.body for node in ast.walk(statement))
    return [node for node in nodes if isinstance(node, ast.List) and node.elts]
