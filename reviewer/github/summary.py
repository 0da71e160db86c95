"""The text of the summary comment."""

from reviewer.findings import Report, Section
from reviewer.github.client import BODY_LIMIT
from reviewer.github.objects import Pull
from reviewer.github.record import MOST_ANSWERS, Record, Trace
from reviewer.github.runner import run_url
from reviewer.github.signoff import Demands
from reviewer.policy.schema import GitHub
from reviewer.report.escape import block
from reviewer.report.markdown import render_markdown


def write_summary(
    report: Report, pull: Pull, record: Record, guarded: list[str], settings: GitHub
) -> str:
    parts = ["### Sign-off"]
    if guarded:
        parts.append(f"**This pull request changes the {' and the '.join(guarded)}.**")
    if record.too_many:
        parts.append(f"No sign-off can answer over {MOST_ANSWERS} findings. Split the change.")
    else:
        parts.append(how_to_sign(record.demands(guarded), settings))
    site = pull.html_url.removesuffix(f"/pull/{pull.number}")
    # Stage two runs on the default branch, so the pull request's own checks do not lead to it.
    if run := run_url(site):
        parts.append(f"[The workflow run]({run}) has the log and the JSON report.")
    ending = "\n\n".join(parts)
    # Counted in bytes, which is never less than GitHub's count of characters.
    room = BODY_LIMIT - len(f"{record.mark}\n\n\n{ending}".encode())
    shown = report.but(sections=(*_gone(report, record), *report.sections))
    body = render_markdown(shown, limit=room, blobs=site and f"{site}/blob")
    return f"{record.mark}\n\n{body}\n{ending}"


def how_to_sign(demands: Demands, settings: GitHub) -> str:
    how = (
        "Demur cannot approve. A person with write access, who did not write or push this change,"
        " signs off by submitting an approving review that holds this text, filled in."
    )
    if settings.sole_maintainer:
        how += " A maintainer may instead post it as a comment, also on a change of their own."
    return f"{how}\n\n{block(demands.template())}"


def _gone(report: Report, record: Record) -> list[Section]:
    def item(trace: Trace) -> str:
        return " ".join(
            filter(None, [f"`{trace.id}`", trace.path and f"{trace.path}:", trace.label])
        )

    gone = [trace for trace in record.seen if trace.is_gone_from(report)]
    titles = {False: "Fixed since an earlier review", True: "Not raised again by the model"}
    return [
        Section(title=title, items=items)
        for by_model, title in titles.items()
        if (items := tuple(item(t) for t in gone if t.by_model == by_model))
    ]
