"""The steps of a new migration that drop or rewrite stored data."""

import ast
from collections.abc import Iterator

from reviewer.change import Snapshot
from reviewer.findings import Detail, Finding
from reviewer.languages.python.migrations.history import Migration
from reviewer.languages.python.nodes import last_name, module
from reviewer.util.text import count, some, squeeze, trim

_STEPS = {
    *("RemoveField", "DeleteModel", "RunPython", "RunSQL"),
    *("drop_table", "drop_column", "execute"),
}


def altered_data(head: Snapshot, added: list[Migration]) -> Iterator[Finding]:
    for migration in added:
        body = module(head, migration.path).body
        forward = (node for node in body if not getattr(node, "name", "").startswith("downgrade"))
        calls = [n for node in forward for n in ast.walk(node) if isinstance(n, ast.Call)]
        if steps := sorted(filter(_alters_data, calls), key=lambda call: call.lineno):
            listed = [trim(squeeze(ast.unparse(step)), 160) for step in steps]
            yield Finding(
                source="migrations",
                rule="alters-data",
                severity="medium",
                path=migration.path,
                line=steps[0].lineno,
                message=f"a new migration can drop or rewrite data, in {count(len(steps), 'step')}",
                details=(Detail(label="steps", text=some(listed, 6, "\n")),),
                advice="Check that the data is no longer needed, or can be restored.",
            ).identified("alters-data", migration.name)


def _alters_data(call: ast.Call) -> bool:
    """A column's new type rewrites its values."""
    retypes = last_name(call) == "alter_column" and any(k.arg == "type_" for k in call.keywords)
    return retypes or last_name(call) in _STEPS
