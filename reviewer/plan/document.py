"""A plan's text: reading it, recognising it again, and keeping its last critique."""

import re
import sys
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from reviewer.change import Snapshot
from reviewer.change.text import user_text
from reviewer.errors import UsageError
from reviewer.findings import Quote, Report, StepResult
from reviewer.model_review.reading.quotes import locate_in_prose
from reviewer.util.cache import cache_folder
from reviewer.util.files import write_whole
from reviewer.util.text import decode, digest, printable, squeeze
from reviewer.verdict import gaps

LARGEST = 100_000  # bytes
NOT_COMPARED = StepResult.of("plan", "skipped", "no model compared the change with the plan")

_TICKED = re.compile(r"\[[xX]\]")


@dataclass(frozen=True)
class Plan:
    name: str
    text: str
    key: str
    """Identifies the plan as it was read. Copies that are masked or shortened keep it."""

    def locate(self, quote: str) -> Quote | None:
        return locate_in_prose(self.name, self.text, quote)

    def copies_in(self, snapshot: Snapshot) -> list[str]:
        """Found by content, because a plan that came through a pipe may be in the tree as well."""
        words = [word for word in self.text.split() if word.isascii() and "\\" not in word]
        candidates = snapshot.containing(max(words, key=len)[:200]) if words else snapshot.files
        return [
            path
            for path in candidates
            if path in snapshot
            and snapshot.size(path) <= 2 * LARGEST
            and _key(_text(snapshot.read(path) or b"")) == self.key
        ]


def load_plan(path: str | Path) -> Plan:
    """The plan in a file or, for `-`, on standard input."""
    if str(path) == "-":
        return parse_plan(sys.stdin.buffer.read(LARGEST + 1), "<stdin>")
    try:
        with open(path, "rb") as file:
            return parse_plan(file.read(LARGEST + 1), str(path))
    except OSError as error:
        fix = "give the path of a text or Markdown file"
        raise UsageError(f"cannot read the plan {path}: {error.strerror}", fix) from None


def parse_plan(data: bytes, name: str) -> Plan:
    if len(data) > LARGEST:
        fix = "split it into plans that can be carried out one at a time"
        raise UsageError(f"the plan {name} is larger than {LARGEST:,} bytes", fix)
    if not any(map(str.isalnum, user_text(data, f"the plan {name}"))):
        raise UsageError(f"the plan {name} is empty", "write down the goal and the steps first")
    text = _text(data)
    return Plan(name, text, _key(text))


def _text(data: bytes) -> str:
    return printable(unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", decode(data))))


def _key(text: str) -> str:
    """Wrapping the lines again, or ticking off steps, does not make another plan."""
    return digest(squeeze(_TICKED.sub("[ ]", text)))


def _critique_path(plan: Plan) -> Path:
    return cache_folder("reviews") / f"plan-{plan.key}"


def save_critique(plan: Plan, report: Report) -> StepResult:
    """A critique that did not finish never replaces one that has objections to answer."""
    if gaps(report) and (earlier := load_critique(plan)) and earlier.findings:
        return StepResult(notes=("`review --plan` will use the earlier critique of this plan.",))
    try:
        write_whole(_critique_path(plan), report.model_dump_json().encode())
    except OSError as error:
        note = f"The critique could not be saved for `review --plan`: {error}. Set DEMUR_CACHE_DIR."
        return StepResult(notes=(note,))
    return StepResult()


def load_critique(plan: Plan) -> Report | None:
    with suppress(OSError, ValueError):
        return Report.model_validate_json(_critique_path(plan).read_bytes())
    return None
