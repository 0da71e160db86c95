"""The summary's heading, which the gate changes when a person signs off.

The change can be undone exactly, so the digest of the summary as it was posted still applies.
"""

import re
from collections.abc import Sequence

EXTRA_BYTES = 1000
"""The most that `with_signers` adds."""

_POSTED = re.compile(r"(<!-- demur:summary \S+ -->)\n\n## Demur: ([a-z-]+)\n\n(.*)", re.DOTALL)
_SIGNED = re.compile(
    r"(<!-- demur:summary \S+ -->)\n\n## Demur: signed off by [\w-]+(?:, [\w-]+)*\n\n"
    r"The sign-off is for `[0-9a-f]+` only\. A new push needs a new one\.\n\n"
    r"<details><summary>The review before the sign-off: ([a-z-]+)</summary>\n\n(.*)\n\n</details>",
    re.DOTALL,
)


def with_signers(summary: str, logins: Sequence[str], head: str) -> str:
    """With no logins, the summary as it was posted."""
    posted = without_signers(summary)
    match = _POSTED.fullmatch(posted)
    if not (match and logins):
        return posted
    mark, verdict, rest = match.groups()
    names = ", ".join(re.sub(r"[^\w-]", "-", login) for login in logins[:10])
    return (
        f"{mark}\n\n## Demur: signed off by {names}\n\n"
        f"The sign-off is for `{head[:10]}` only. A new push needs a new one.\n\n"
        f"<details><summary>The review before the sign-off: {verdict}</summary>\n\n"
        f"{rest}\n\n</details>"
    )


def without_signers(summary: str) -> str:
    match = _SIGNED.fullmatch(summary.strip())
    return f"{match[1]}\n\n## Demur: {match[2]}\n\n{match[3]}" if match else summary.strip()
