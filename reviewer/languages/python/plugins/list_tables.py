"""Print the tables that an Alembic environment's models define: list_tables.py FOLDER

The folder's `env.py` runs in offline mode, and is stopped before any migration does.
"""

from __future__ import annotations

import importlib
import json
import os
import sys
from typing import Any


def describe(metadata: Any) -> dict[str, str]:
    """By "TABLE" and "TABLE COLUMN", what `alembic revision --autogenerate` would compare."""
    found = {}
    for table in metadata.tables.values():
        found[table.name] = ""
        for column in table.columns:
            kind = type(column.type).__name__
            sizes = (getattr(column.type, name, None) for name in ("length", "precision", "scale"))
            words = [kind, *(str(size) for size in sizes if size)]
            words += ["null" if column.nullable else "not null"]
            words += ["unique"] if column.unique else []
            words += ["indexed"] if column.index else []
            words += sorted(f"references {key.target_fullname}" for key in column.foreign_keys)
            found[f"{table.name} {column.name}"] = " ".join(words)
    return found


def flask_metadata() -> Any:
    """Flask-Migrate's `env.py` takes its models from the application."""
    cli = importlib.import_module("flask.cli")
    cli.load_dotenv()
    application = cli.ScriptInfo(os.environ.get("FLASK_APP")).load_app()
    return application.extensions["migrate"].db.metadata


def alembic_metadata(folder: str) -> Any:
    above = [folder, os.path.dirname(folder), os.path.dirname(os.path.dirname(folder)), "."]
    files = [os.path.join(place, "alembic.ini") for place in above]
    config = importlib.import_module("alembic.config").Config(
        next(filter(os.path.exists, files), None)
    )
    config.set_main_option("script_location", folder)
    script = importlib.import_module("alembic.script").ScriptDirectory.from_config(config)
    found = []

    def record(revision: Any, context: Any) -> list[Any]:
        found.append(context.opts.get("target_metadata"))
        return []

    environment = importlib.import_module("alembic.runtime.environment")
    with environment.EnvironmentContext(config, script, fn=record, as_sql=True):
        script.run_env()
    return found[0]


def main() -> None:
    del sys.path[0]
    folder = sys.argv[1]
    with open(os.path.join(folder, "env.py"), "rb") as file:
        uses_flask = b"current_app" in file.read()
    metadata = flask_metadata() if uses_flask else alembic_metadata(folder)
    if metadata is None:
        sys.exit("env.py gives Alembic no target_metadata in offline mode")
    tables = {}
    for part in metadata if isinstance(metadata, (list, tuple)) else [metadata]:
        tables.update(describe(part))
    print("\nTABLES " + json.dumps(tables))


if __name__ == "__main__":
    main()
