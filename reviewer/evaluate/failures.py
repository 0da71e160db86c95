"""Whether a review is whole enough to be counted."""

from reviewer.findings import Report
from reviewer.verdict import gaps


def first_failure(report: Report) -> str:
    """Empty if every step ran. The verdict cannot tell, since `blocked` wins over `incomplete`."""
    # A review lets a finding block when its cross-examination fails. That is no model's answer.
    unheard = [
        f"{detail.label}: {detail.text}"
        for finding in report.findings
        for detail in finding.details
        if detail.label == "cross-examination" and detail.text.startswith("it did not finish")
    ]
    return next(iter([*gaps(report), *unheard]), "")
