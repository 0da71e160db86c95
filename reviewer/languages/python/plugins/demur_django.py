"""Run Django's `test` command and record it. The one argument is a JSON object of options."""

from __future__ import annotations

import importlib
import json
import os
import runpy
import sys
from typing import Any

import demur_one_file  # type: ignore[import-not-found]
from demur_cases import record  # type: ignore[import-not-found]
from demur_events import JOB, emit  # type: ignore[import-not-found]

# Only the bare package: `manage.py` may prepare things before the rest of Django is imported.
django: Any = importlib.import_module("django")
_setup = django.setup


def _run_in_one_process() -> None:
    """Tests in Django's worker processes would be out of the recorder's and observers' sight."""
    runner = importlib.import_module("django.test.runner").DiscoverRunner
    build_suite = runner.build_suite

    def build_serial_suite(self: Any, *arguments: Any, **named: Any) -> Any:
        self.parallel = min(self.parallel, 1)
        if getattr(self, "shuffle", False) is None:  # `--shuffle`, with a seed of Django's choice
            self.shuffle = JOB["seed"]
            emit("seeded", option=f"--shuffle={self.shuffle}")
        return build_suite(self, *arguments, **named)

    runner.build_suite = build_serial_suite


def run(options: dict[str, Any]) -> None:
    labels = []
    if options["model_test"]:
        demur_one_file.path = os.path.abspath(options["model_test"])
        labels = [demur_one_file.__name__]
    script = options["script"] and os.path.abspath(options["script"])
    command = [script or "django", "test", *labels, *options["arguments"], "--noinput"]
    # A script such as runtests.py has arguments of its own, so it only gets to set Django up.
    only_sets_up = script and os.path.basename(script) != "manage.py"

    def setup(*arguments: Any, **named: Any) -> None:
        django.setup = _setup
        _setup(*arguments, **named)
        _run_in_one_process()
        if options["database"]:
            demur_one_file.function_base = importlib.import_module("django.test").TestCase
        if only_sets_up:
            management = importlib.import_module("django.core.management")
            sys.exit(management.call_command(*command[1:]))

    django.setup = setup
    if script and not only_sets_up:
        os.chdir(os.path.dirname(script))
    sys.path.insert(0, os.getcwd())
    sys.argv[:] = [script] if only_sets_up else command
    if script:
        sys.path.insert(0, os.path.dirname(script))
        runpy.run_path(script, run_name="__main__")
    else:
        importlib.import_module("django.core.management").execute_from_command_line()


if __name__ == "__main__":
    _options = json.loads(sys.argv[1])
    sys.exit(record(lambda: run(_options), _options))
