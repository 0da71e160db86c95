"""Where a repository's Python code defines a name."""

import ast
import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from reviewer.change import Snapshot
from reviewer.change.kinds import is_python, is_test
from reviewer.change.syntax import parse


class Definition(NamedTuple):
    path: str
    lines: range
    owners: tuple[str, ...]
    """The classes around it."""

    def is_within(self, qualifiers: Collection[str]) -> bool:
        """Parts may be left out, as `shop.Cart` does for a class that `shop` re-exports."""
        return set(qualifiers) <= {"self", "cls", *self.owners, *re.split(r"[/.]", self.path)}


def definitions(code: Snapshot, names: Collection[str]) -> dict[str, list[Definition]]:
    """Functions, classes, and variables of modules and classes. Those in tests come last."""
    found: dict[str, list[Definition]] = defaultdict(list)
    if not names:
        return found
    either = "|".join(sorted(names))
    pattern = f"(def|class) +({either})[^[:alnum:]_]|(^|[ \t.(])({either}) *[:=,]"
    for path in sorted(filter(is_python, code.containing(pattern, regex=True)), key=is_test):
        module = parse(code.text(path) or "")
        for name, node, owners in _defined(module, ()) if module else ():
            if name in names:
                first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
                lines = range(first, (node.end_lineno or first) + 1)
                found[name].append(Definition(path, lines, owners))
    return found


def _defined(
    parent: ast.AST, owners: tuple[str, ...], *, local: bool = False
) -> Iterator[tuple[str, ast.stmt, tuple[str, ...]]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.ClassDef):
            yield node.name, node, owners
            yield from _defined(node, (*owners, node.name))
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node.name, node, owners
            yield from _defined(node, owners, local=True)
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            yield from ((name, node, owners) for name in _assigned(node, local))
        elif not isinstance(node, ast.expr):
            yield from _defined(node, owners, local=local)


def _assigned(node: ast.Assign | ast.AnnAssign, local: bool) -> Iterator[str]:
    for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
        for part in target.elts if isinstance(target, ast.Tuple) else [target]:
            match part:
                case ast.Name(id=name) if not local:
                    yield name
                case ast.Attribute(value=ast.Name(id="self"), attr=name):
                    yield name
