"""The names that one side's code offers and the other's lacks: removed, renamed or moved."""

import ast
import re
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property

from reviewer.change import Snapshot
from reviewer.execution.roots import package_root
from reviewer.integrity.harness import Harness
from reviewer.integrity.syntax import (
    Function,
    definitions,
    imported,
    is_docstring,
    module,
    strings,
)

_WORD = re.compile(r"[-/.]*[^\W\d][\w./-]+")


@dataclass(frozen=True)
class Name:
    path: str
    scope: str
    name: str


def _names(snapshot: Snapshot, path: str) -> dict[Name, ast.AST]:
    tree = module(snapshot, path)
    found: dict[Name, ast.AST] = {}

    def bind(node: ast.AST, scope: str) -> None:
        for child in ast.iter_child_nodes(node):
            if isinstance(child, Function | ast.ClassDef):
                found[Name(path, scope, child.name)] = child
                if isinstance(child, ast.ClassDef):
                    bind(child, f"{scope}{child.name}.")
                elif scope:
                    for part in ast.walk(child):
                        if isinstance(part, ast.Attribute) and isinstance(part.ctx, ast.Store):
                            found.setdefault(Name(path, scope, part.attr), part)
            elif isinstance(child, ast.Import | ast.ImportFrom):
                found.update({Name(path, scope, name): child for name in imported(child)})
            elif isinstance(child, ast.Name) and isinstance(child.ctx, ast.Store):
                found[Name(path, scope, child.id)] = node
            else:
                bind(child, scope)

    bind(tree, "")
    return found


def _hollow(node: ast.AST) -> ast.AST:
    """Only a name that comes or goes is compared by its body, and bodies take much memory."""
    if not isinstance(node, Function):
        return node if isinstance(node, ast.Import | ast.ImportFrom) else ast.Pass()
    signature = copy(node)
    signature.body, signature.decorator_list, signature.returns = [], [], None
    return signature


def _parameters(function: Function) -> list[str]:
    return [
        a.arg for a in (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    ]


def _tokens(text: str) -> list[str]:
    return re.findall(r"\w+|\S", text)


def _likeness(old: ast.AST, new: ast.AST) -> float:
    """How much two definitions share. Tiny ones resemble each other by chance, so must be equal."""
    if type(old) is not type(new) or not isinstance(old, Function | ast.ClassDef):
        return 0
    assert isinstance(new, Function | ast.ClassDef)
    one, other = (
        _tokens(" ".join(ast.unparse(part) for part in node.body if not is_docstring(part)))[:400]
        for node in (old, new)
    )
    kin = bool(set(old.name.lower().split("_")) & set(new.name.lower().split("_")) - {""})
    if old.name.strip("_") == new.name.strip("_") or one == other:
        return 1
    if min(len(one), len(other)) < 12 and not kin:
        return 0
    return SequenceMatcher(None, one, other, autojunk=False).ratio() + 0.1 * kin


def _module_name(snapshot: Snapshot, path: str) -> str:
    root, _ = package_root(snapshot, path)
    inner = path.removeprefix(f"{root}/").removesuffix(".py").removesuffix("/__init__")
    return inner.replace("/", ".")


class Surface:
    """What tests written for `old` would miss in `new`."""

    def __init__(self, harness: Harness, old: Snapshot, new: Snapshot) -> None:
        self._harness, self._old, self._new = harness, old, new
        paths = {*harness.change.by_old_path, *harness.change.by_new_path} - harness.changed
        self._paths = sorted(path for path in paths if path.endswith(".py"))

    @cached_property
    def _sides(self) -> tuple[dict[Name, ast.AST], dict[Name, ast.AST]]:
        before: dict[Name, ast.AST] = {}
        after: dict[Name, ast.AST] = {}
        for path in self._paths:
            old, new = _names(self._old, path), _names(self._new, path)
            before |= {key: _hollow(node) if key in new else node for key, node in old.items()}
            after |= {key: _hollow(node) if key in old else node for key, node in new.items()}
        return before, after

    @property
    def _before(self) -> dict[Name, ast.AST]:
        return self._sides[0]

    @property
    def _after(self) -> dict[Name, ast.AST]:
        return self._sides[1]

    @cached_property
    def modules(self) -> list[str]:
        """Those that cannot be imported any more. A new folder or layout alone changes nothing."""
        old, new = (
            {_module_name(side, path) for path in self._paths if path in side}
            for side in (self._old, self._new)
        )
        return sorted(old - new)

    @cached_property
    def missing(self) -> set[str]:
        """Bare names that are no longer where they were."""
        names = {key.name for key in self._before.keys() - self._after.keys()}
        return names | {name.rpartition(".")[2] for name in self.modules}

    @cached_property
    def added(self) -> set[str]:
        return {key.name for key in self._after.keys() - self._before.keys()}

    @cached_property
    def top_level(self) -> set[str]:
        return {key.name for key in self._before if not key.scope}

    @cached_property
    def functions(self) -> set[str]:
        """The functions of the changed files, as they are now."""
        return {key.name for key, node in self._after.items() if isinstance(node, Function)}

    def _signatures(self) -> Iterator[tuple[str, list[str], list[str]]]:
        for key, old in self._before.items():
            new = self._after.get(Name(key.path, key.scope, self.renamed.get(key.name, key.name)))
            if isinstance(old, Function) and isinstance(new, Function):
                yield new.name, _parameters(old), _parameters(new)

    @cached_property
    def keywords(self) -> dict[str, str | None]:
        """Parameters that are gone, each with the one that took its position, if any did."""
        found: dict[str, str | None] = {}
        for _, old, new in self._signatures():
            heirs = dict(zip(old, new, strict=True)) if len(old) == len(new) else {}
            for name in set(old) - set(new):
                found[name] = None if heirs.get(name) in old else heirs.get(name)
        return found

    @cached_property
    def shortened(self) -> dict[str, str]:
        """Functions that take fewer parameters, each with one that it lost."""
        shorter = (entry for entry in self._signatures() if len(entry[2]) < len(entry[1]))
        return {name: next(p for p in old if p not in new) for name, old, new in shorter}

    @cached_property
    def renamed(self) -> dict[str, str]:
        """Going by how the tests' lines were edited, else by how alike two definitions are."""
        gone = {key: node for key, node in self._before.items() if key not in self._after}
        added = {key: node for key, node in self._after.items() if key not in self._before}
        old_names, new_names = ({key.name for key in side} for side in (gone, added))
        old_names, new_names = old_names - new_names, new_names - old_names
        if not (old_names and new_names):
            return {}
        found = {a: b for a, b in self._edited_words() if a in old_names and b in new_names}
        for key, node in gone.items():
            if key.name in old_names - found.keys():
                rivals = [k for k in added if k.name in new_names and k.path == key.path][:50]
                scores = [(_likeness(node, added[k]), k.name) for k in rivals]
                score, name = max(scores, default=(0, ""))
                found |= {key.name: name} if score >= 0.7 else {}
        return found

    def _edited_words(self) -> Iterator[tuple[str, str]]:
        """Words that replaced one another inside a test that kept its name."""
        for path in sorted(self._harness.changed):
            theirs = dict(definitions(module(self._new, path)))
            for name, node in definitions(module(self._old, path)):
                if isinstance(node, Function) and name in theirs:
                    old, new = (_tokens(ast.unparse(side)) for side in (node, theirs[name]))
                    edits = SequenceMatcher(None, old, new).get_opcodes() if old != new else []
                    for kind, a, a_end, b, b_end in edits:
                        if kind == "replace" and a_end - a == b_end - b == 1:
                            yield old[a], new[b]

    @cached_property
    def homes(self) -> dict[str, tuple[str, str | None]]:
        """For a top-level name or a module that moved: its module now, and its name there."""
        places = {
            key.name: (_module_name(self._new, key.path), key.name)
            for key, node in self._after.items()
            if not key.scope and not isinstance(node, ast.Import | ast.ImportFrom)
        }
        found: dict[str, tuple[str, str | None]] = {}
        for file in self._harness.sources:
            if file.old_path and file.new_path and file.old_path != file.new_path:
                name = _module_name(self._old, file.old_path).rpartition(".")[2]
                found[name] = _module_name(self._new, file.new_path), None
        wanted = {name: self.renamed.get(name, name) for name in self.missing}
        return found | {old: places[new] for old, new in wanted.items() if new in places}

    @cached_property
    def removed(self) -> set[str]:
        """Names with no heir."""
        kept = {(key.scope, key.name) for key in self._after.keys() - self._before.keys()}
        moved = {key.name for key in self._before if (key.scope, key.name) in kept}
        return self.missing - self.renamed.keys() - self.homes.keys() - moved

    @cached_property
    def options(self) -> set[str]:
        """Words that the code spelled out and no longer does, such as a format's name."""
        old, new = (
            {text for path in self._paths for text in strings(module(side, path))}
            for side in (self._old, self._new)
        )
        kept = {text.lower() for text in new}
        return {text for text in old if text.lower() not in kept and _WORD.fullmatch(text)}

    @cached_property
    def warns_less(self) -> bool:
        old, new = (
            sum((side.text(path) or "").count("warn(") for path in self._paths)
            for side in (self._old, self._new)
        )
        return new < old

    def follow(self, source: str) -> str:
        """A test's source, with the attributes and keywords that it uses under their new names."""
        source = re.sub(r"(?<=\.)\w+", lambda m: self.renamed.get(m[0], m[0]), source)
        return re.sub(r"(?<=[(\s])\w+(?==[^=])", lambda m: self.keywords.get(m[0]) or m[0], source)
