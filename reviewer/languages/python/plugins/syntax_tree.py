"""Print the syntax tree of the source on stdin as JSON, in nodes that Python 3.11 has."""

from __future__ import annotations

import ast
import json
import sys
from typing import Any

_OLDER = {"TemplateStr": "JoinedStr", "Interpolation": "FormattedValue", "TypeAlias": "Assign"}


def encode(node: Any) -> dict[str, Any]:
    if not isinstance(node, ast.AST):
        return {"literal": "..." if node is Ellipsis else repr(node)}
    kind = type(node).__name__
    fields = {**vars(node), "type_params": [], "targets": getattr(node, "targets", [])}
    if kind == "TypeAlias":
        fields["targets"] = [fields["name"]]
    return {"node": _OLDER.get(kind, kind), **fields}


if __name__ == "__main__":
    print(json.dumps(ast.parse(sys.stdin.buffer.read().decode()), default=encode))
