"""Preferences from a saved review: a claim that its test reproduced over one that it refuted."""

import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

from reviewer.evaluate.preferences import Preference, Provenance
from reviewer.findings import Dismissed, Finding, Frozen, Report
from reviewer.model_review.search.ask import Objections
from reviewer.util.masking import Masker

_SYSTEM = (
    "You are reviewing a code change. Name one defect that it brings. Answer with JSON alone:"
    " its `path` and `line`, the `defect` in a sentence or two, and a whole `test` file that"
    " fails because of it."
)


class _Entry(Frozen):
    """A line of a transcript."""

    conversation: str = ""
    task: str = ""
    user: str = ""


class _Answer(Frozen):
    path: str | None
    line: int | None
    defect: str
    test: str


class _Texts(Frozen):
    """One row's texts. They are masked together, and before JSON escapes their quotes."""

    question: str
    chosen: _Answer
    rejected: _Answer
    provenance: Provenance


def from_report(report: Report) -> Iterator[Preference]:
    requests = search_requests(report)
    reproduced = filter(_is_reproduced, report.findings)
    refuted = [claim for claim in report.dismissed if claim.kind == "refuted" and claim.proof]
    for finding, claim in product(reproduced, refuted):
        # One test of a true claim can miss, where another model's does not.
        if finding.message == claim.message:
            continue
        paths = [path for path in (finding.path, claim.path) if path]
        parts = [request for request in requests if any(path in request for path in paths)]
        shown = "the search's request" if parts else "only the reproduced claim's lines"
        texts = _Texts(
            question="\n\n".join(parts) or _excerpt(finding, claim),
            chosen=_answer(finding),
            rejected=_answer(claim),
            provenance=Provenance(
                source="review",
                id=f"{(report.tree or '')[:12]}/{finding.id}",
                method="proof",
                detail=f"The chosen claim's test {_results(finding)}. The rejected claim's test"
                f" {_results(claim)}. The prompt has {shown}.",
            ),
        )
        lines = "\n".join([texts.question, texts.chosen.test, texts.rejected.test]).split("\n")
        texts = Masker([list(lines)]).apply(texts)
        yield Preference(
            system=_SYSTEM,
            question=texts.question,
            chosen=texts.chosen.model_dump_json(),
            rejected=texts.rejected.model_dump_json(),
            provenance=texts.provenance,
        )


def search_requests(report: Report) -> list[str]:
    """What the models were shown of the change. A report has no diff, but its transcript has."""
    first: dict[str, str] = {}
    with suppress(OSError, ValueError, RuntimeError):
        transcript = Path(report.transcript or "").expanduser()
        for line in transcript.read_bytes().splitlines() if transcript.is_file() else ():
            entry = _Entry.model_validate(json.loads(line))
            if entry.task == Objections.__name__ and entry.user:
                first.setdefault(entry.conversation, entry.user)
    return sorted(set(first.values()))


def _is_reproduced(finding: Finding) -> bool:
    """A failing test shows a difference. It is a defect only while the finding blocks."""
    is_proved = finding.evidence == "reproduced" and finding.proof is not None
    return is_proved and finding.blocking and not finding.cross_examination_error


def _answer(claim: Finding | Dismissed) -> _Answer:
    assert claim.proof
    return _Answer(path=claim.path, line=claim.line, defect=claim.message, test=claim.proof.test)


def _results(claim: Finding | Dismissed) -> str:
    assert claim.proof
    return f"gave `{claim.proof.head}` on the head and `{claim.proof.base}` on the base"


def _excerpt(finding: Finding, claim: Dismissed) -> str:
    paths = ", ".join(sorted({path for path in (finding.path, claim.path) if path}))
    code = f"{finding.place}, on the {finding.side}:\n\n{finding.excerpt}"
    return f"The change concerns {paths}. This is {code}\n\nArgue against this change."
