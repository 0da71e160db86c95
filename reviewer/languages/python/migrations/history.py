"""Django's and Alembic's migrations, and their order, read without running them."""

import ast
import copy
import posixpath
from collections import defaultdict
from collections.abc import Iterable, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from reviewer.change import Snapshot
from reviewer.languages.python.nodes import is_docstring, module
from reviewer.util.paths import folder_of


@dataclass(frozen=True)
class Migration:
    tool: Literal["Django", "Alembic"]
    path: str
    name: str
    """What the database records: Django's file name, or Alembic's revision."""
    parents: tuple[str, ...]
    steps: str
    """Its code without comments, docstrings, imports or layout."""
    replaces: tuple[str, ...] = ()
    """The migrations that a squashed one stands for."""
    starts_branch: bool = False


def read_migration(snapshot: Snapshot, path: str | None) -> Migration | None:
    if not path or not path.endswith(".py"):
        return None
    text = snapshot.text(path) or ""
    if not ("down_revision" in text or "class Migration" in text):
        return None
    tree = module(snapshot, path)
    values = _assigned(tree.body)
    if isinstance(revision := _literal(values.get("revision")), str) and "down_revision" in values:
        earlier = _literal(values["down_revision"]) or ()
        earlier = earlier if isinstance(earlier, tuple | list) else [earlier]
        parents = tuple(map(str, earlier))
        is_branch = bool(_literal(values.get("branch_labels")))
        return Migration("Alembic", path, revision, parents, _steps(tree), (), is_branch)
    for node in tree.body if "migrations" in folder_of(path) else ():
        if isinstance(node, ast.ClassDef) and node.name == "Migration" and node.bases:
            values = _assigned(node.body)
            name = posixpath.basename(path).removesuffix(".py")
            parents, replaces = _names(values.get("dependencies")), _names(values.get("replaces"))
            return Migration("Django", path, name, parents, _steps(tree), replaces)
    return None


def migrations_in(snapshot: Snapshot, folders: Set[str]) -> list[Migration]:
    paths = (path for path in snapshot.files if folder_of(path) in folders)
    return [found for path in paths if (found := read_migration(snapshot, path))]


def folders_of_history(snapshot: Snapshot, folder: str) -> set[str]:
    """Alembic's `version_locations` let a revision follow one in another folder."""
    paths = snapshot.containing("down_revision")
    revisions = [found for path in paths if (found := read_migration(snapshot, path))]
    homes = defaultdict(set)
    for revision in revisions:
        homes[revision.name].add(folder_of(revision.path))
    links = [
        {folder_of(revision.path), *homes[parent]}
        for revision in revisions
        for parent in revision.parents
        if folder_of(revision.path) not in homes[parent]
    ]
    folders = {folder}
    while joined := [link for link in links if link & folders and link - folders]:
        folders = folders.union(*joined)
    return folders


def heads(migrations: Iterable[Migration]) -> list[Migration]:
    """The migrations that no other migration follows. A sound history has one."""
    migrations = list(migrations)
    squashed = {name: m.name for m in migrations for name in m.replaces}
    followed = {
        squashed.get(name, name)
        for migration in migrations
        if migration.name not in squashed
        for name in migration.parents
        if squashed.get(name, name) != migration.name
    }
    return [m for m in migrations if m.name not in followed and m.name not in squashed]


def _assigned(body: list[ast.stmt]) -> dict[str, ast.expr]:
    values = {}
    for node in body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(ast.Name(name), _, value):
                if value:
                    values[name] = value
    return values


def _literal(node: ast.expr | None) -> Any:
    with suppress(ValueError, TypeError):
        return ast.literal_eval(node) if node else None
    return None


def _names(node: ast.expr | None) -> tuple[str, ...]:
    """The names of the `("app", "name")` pairs in a list that may also hold calls."""
    pairs = map(_literal, node.elts if isinstance(node, ast.List | ast.Tuple) else [])
    return tuple(
        str(pair[1]) for pair in pairs if isinstance(pair, tuple | list) and len(pair) == 2
    )


def _steps(tree: ast.Module) -> str:
    return ast.dump(_WithoutStyle().generic_visit(copy.deepcopy(tree)))


class _WithoutStyle(ast.NodeTransformer):
    """Drops what formatters and linters rewrite."""

    def visit(self, node: ast.AST) -> ast.AST | None:
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Pass) or is_docstring(node):
            return None
        if isinstance(node, ast.AnnAssign) and node.value:
            node = ast.Assign([node.target], node.value, None, lineno=0)
        for field in {"kind", "returns", "annotation"} & set(node._fields):
            setattr(node, field, None)
        return self.generic_visit(node)
