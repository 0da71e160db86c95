"""The last critique of each plan, kept by the plan's content for `review --plan`."""

from contextlib import suppress
from pathlib import Path

from reviewer.cache import cache_home, write_whole
from reviewer.findings import Outcome, Report
from reviewer.plan.document import Plan
from reviewer.verdict import gaps


def _path(plan: Plan) -> Path:
    return cache_home() / "reviews" / f"plan-{plan.key}"


def save_critique(plan: Plan, report: Report) -> Outcome:
    """A critique that did not finish never replaces one that has objections to answer."""
    if gaps(report) and (earlier := load_critique(plan)) and earlier.findings:
        return Outcome(notes=("`review --plan` will use the earlier critique of this plan.",))
    try:
        write_whole(_path(plan), report.model_dump_json().encode())
    except OSError as error:
        note = f"The critique could not be saved for `review --plan`: {error}. Set DEMUR_CACHE_DIR."
        return Outcome(notes=(note,))
    return Outcome()


def load_critique(plan: Plan) -> Report | None:
    with suppress(OSError, ValueError):
        return Report.model_validate_json(_path(plan).read_bytes())
    return None
