"""Demur, a code reviewer that cannot say yes.

The names in `__all__` are the public API. Every other module is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reviewer.errors import UsageError
    from reviewer.findings import CheckResult, Finding, Report
    from reviewer.pipeline import review
    from reviewer.report import render

__all__ = ["CheckResult", "Finding", "Report", "UsageError", "render", "review"]

_HOMES = {"UsageError": "errors", "render": "report", "review": "pipeline"}


def __getattr__(name: str) -> object:
    # Loaded on first use, so that `review --help` does not pay for pydantic and git.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"reviewer.{_HOMES.get(name, 'findings')}"), name)
