"""A step that breaks is an error in the report, never an empty result."""

import traceback
from collections.abc import Callable

from reviewer.errors import StepError, UsageError
from reviewer.findings import Outcome
from reviewer.text import trim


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
