"""The last critique of each plan, kept by the plan's content for `review --plan`."""

from contextlib import suppress
from pathlib import Path

from reviewer.cache import cache_home, write_whole
from reviewer.findings import Report
from reviewer.plan.document import Plan


def _path(plan: Plan) -> Path:
    return cache_home() / "reviews" / f"plan-{plan.key}"


def save_critique(plan: Plan, report: Report) -> None:
    write_whole(_path(plan), report.model_dump_json().encode())


def load_critique(plan: Plan) -> Report | None:
    with suppress(OSError, ValueError):
        return Report.model_validate_json(_path(plan).read_bytes())
    return None
