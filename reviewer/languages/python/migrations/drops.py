"""A new Alembic migration that drops a table or a column which a model still declares.

For Django, `makemigrations` reports the same fault as a missing migration.
"""

import ast
import re
from collections.abc import Iterator

from reviewer.change import Change, Snapshot
from reviewer.findings import Finding
from reviewer.languages.python.migrations.history import Migration, read_migration
from reviewer.languages.python.nodes import definitions, last_name, module

_COLUMNS = ("Column", "mapped_column", "Field")
_CREATES = ("Column", "create_table", "alter_column", "rename_table")


def dropped_but_declared(change: Change, added: list[Migration]) -> Iterator[Finding]:
    head = change.head
    upgrades = {
        migration.path: node
        for migration in added
        for name, node in definitions(module(head, migration.path))
        if migration.tool == "Alembic" and name.startswith("upgrade")
    }
    # A column's type is often changed by dropping the column and making another of that name.
    made = {name for node in upgrades.values() for name in _created(node)}
    for path, node in upgrades.items():
        for call, table, column in _drops(node, ""):
            if (column or table) not in made and (model := _declaring(head, table, column)):
                what = f"the column {table}.{column}" if column else f"the table {table}"
                yield Finding(
                    source="migrations",
                    rule="dropped-in-use",
                    severity="high",
                    path=path,
                    line=call.lineno,
                    excerpt=head.lines(path)[call.lineno - 1],
                    message=f"this drops {what}, which {model} still declares; once it has run,"
                    " queries of that model fail",
                    advice="Remove it from the model too, or keep it in the database.",
                ).identified("dropped-in-use", table, column)


def _names_in(call: ast.Call) -> list[str]:
    given = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg != "schema")]
    return [n.value for n in given if isinstance(n, ast.Constant) and isinstance(n.value, str)]


def _created(upgrade: ast.AST) -> Iterator[str]:
    for node in ast.walk(upgrade):
        if isinstance(node, ast.Call) and last_name(node) in _CREATES:
            renames = any(keyword.arg == "new_column_name" for keyword in node.keywords)
            yield from _names_in(node) if renames or last_name(node) != "alter_column" else ()


def _drops(node: ast.AST, table: str) -> Iterator[tuple[ast.Call, str, str]]:
    """Each call, with its table and column. `table` is that of a `batch_alter_table` around."""
    match node:
        case ast.With([ast.withitem(ast.Call(ast.Attribute(_, "batch_alter_table")) as call), *_]):
            table = "".join(_names_in(call)[:1])
        case ast.Call(ast.Attribute(_, "drop_table")) if names := _names_in(node):
            yield node, names[0], ""
        case ast.Call(ast.Attribute(_, "drop_column")) if names := _names_in(node):
            yield node, names[0] if names[1:] else table, names[-1]
    for child in ast.iter_child_nodes(node):
        yield from _drops(child, table)


def _declaring(head: Snapshot, table: str, column: str) -> str | None:
    """The file of a model that has the column."""
    for path in head.containing("|".join(_COLUMNS) + "|Mapped", regex=True):
        for node in () if read_migration(head, path) else ast.walk(module(head, path)):
            if table and _table_of(node) == table and (not column or column in _columns(node)):
                return path
    return None


def _table_of(node: ast.AST) -> str | None:
    if isinstance(node, ast.Call) and last_name(node) == "Table":
        return "".join(_names_in(node)[:1])
    if not isinstance(node, ast.ClassDef):
        return None
    for statement in node.body:
        match statement:
            case ast.Assign([ast.Name("__tablename__")], ast.Constant(str(name))):
                return name
    # SQLModel and Flask-SQLAlchemy name a table after its class.
    if any(keyword.arg == "table" for keyword in node.keywords):
        return node.name.lower()
    is_flask = any(last_name(base) == "Model" for base in node.bases)
    return re.sub(r"\B([A-Z])", r"_\1", node.name).lower() if is_flask else None


def _columns(table: ast.AST) -> Iterator[str]:
    for part in table.body if isinstance(table, ast.ClassDef) else getattr(table, "args", ()):
        value = part if isinstance(part, ast.Call) else getattr(part, "value", None)
        is_column = isinstance(value, ast.Call) and last_name(value) in _COLUMNS
        match part, getattr(value, "args", [])[:1]:
            case _, [ast.Constant(str(name))] if is_column and last_name(value) != "Field":
                yield name
            case ast.Assign([ast.Name(name)]), _ if is_column:
                yield name
            case ast.AnnAssign(ast.Name(name)), _ if is_column or not value:
                yield name
