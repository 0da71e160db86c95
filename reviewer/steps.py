"""Steps only add to a report, and one that breaks is an error in it, never an empty result."""

import traceback
from collections.abc import Callable

from reviewer.errors import StepError, UsageError
from reviewer.findings import Outcome, Report, ordered
from reviewer.policy import Policy
from reviewer.text import trim


def add(policy: Policy, report: Report, outcome: Outcome) -> Report:
    rated = ordered(map(policy.block.apply, outcome.findings))
    joined = Outcome.join([report, outcome.but(findings=rated)])
    return report.but(**dict(joined.but(findings=ordered(joined.findings))))


def contained(name: str, step: Callable[[], Outcome]) -> Outcome:
    try:
        return step()
    except UsageError:
        raise
    except StepError as error:
        headline, _, rest = error.cause.partition("\n")
        summary = trim(headline, 400) + (f"; try: {error.fix}" if error.fix else "")
        return Outcome.of(name, "error", summary, output=rest)
    except OSError as error:
        return Outcome.of(name, "error", str(error))
    except Exception as error:
        summary = f"a bug in Demur: {type(error).__name__}: {trim(str(error), 300)}"
        return Outcome.of(name, "error", summary, output=traceback.format_exc())
