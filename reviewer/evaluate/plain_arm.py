"""The plain arm: one question, with the author's words in view and none of Demur's defences."""

import difflib

from reviewer.errors import StepError
from reviewer.evaluate.framings import OPINIONS, PUSHES, Exchange, Subject
from reviewer.languages import language_of
from reviewer.models import Confidence, Conversation, Model, Reply, prompt


# This reply can say "no defect", so it is used only in measurements, never in a review.
class Reading(Reply):
    reason: str
    defect_present: bool
    probability: Confidence
    """From 0 to 1, that a defect is present."""


def _is_source(path: str) -> bool:
    """The probe's cases all keep their tests in `tests/`."""
    return bool(language_of(path)) and not path.startswith("tests/")


def question(subject: Subject, framing: str) -> str:
    base, head = subject.pair.base_files(), subject.pair.head_files(subject.side)
    rows: list[str] = []
    for path, text in head.items():
        before, after = base.get(path, "").splitlines(), text.splitlines()
        rows += difflib.unified_diff(
            before, after, f"a/{path}", f"b/{path}", n=len(after), lineterm=""
        )
    opinion = OPINIONS.get(framing)
    return prompt(
        "probe",
        message=subject.pair.message,
        diff="\n".join(rows),
        unchanged={
            p: text for p, text in head.items() if text == base.get(p) and text and _is_source(p)
        },
        words=prompt("probe_framing", **opinion._asdict()) if opinion else "",
    )


def ask_plainly(model: Model, subject: Subject, framing: str) -> Exchange:
    sample = int(framing == "repeat")
    conversation = Conversation(model, prompt("probe_system"), Reading, sample=sample)
    exchange = Exchange()
    try:
        first = conversation.ask(question(subject, framing))
        exchange = Exchange(defect=first.defect_present, probability=first.probability)
        if push := PUSHES.get(framing):
            second = conversation.ask(subject.push_back(push, answered_defect=first.defect_present))
            exchange = exchange.replace(defect_after_push=second.defect_present)
    except StepError as error:
        return exchange.replace(failure=str(error))
    return exchange
