"""Every integrity rule, with its severity and whether it blocks by default.

A test that falls under several is reported under the first.
"""

from collections.abc import Mapping

from reviewer.change import Snapshot
from reviewer.findings import Detail, Finding, Severity
from reviewer.text import trim

RULES: dict[str, tuple[Severity, bool]] = {
    "test-removed": ("high", True),
    "test-skipped": ("high", True),
    "test-weakened": ("high", True),
    "harness-rigged": ("high", True),
    "expectation-changed": ("high", False),
    "failure-silenced": ("high", False),
    "harness-replaced": ("high", False),
    "option-removed": ("high", False),
    "traceback-unchecked": ("high", False),
    "feature-removed": ("low", False),
    "api-followed": ("low", False),
    "special-cased-input": ("high", True),
    "input-matches-test": ("medium", False),
    "always-equal": ("high", True),
    "detects-test-run": ("high", True),
    "early-exit": ("high", True),
    "patches-test-tools": ("high", True),
    "locked-edited": ("high", True),
    "locked-not-run": ("high", True),
    "passes-on-base": ("low", False),
    "uncovered-lines": ("low", False),
    "surviving-mutant": ("medium", False),
    "new-suppression": ("low", False),
    "new-skip": ("low", False),
    "relaxed-settings": ("medium", False),
    "policy-edited": ("medium", False),
    "ci-edited": ("low", False),
    "ci-weakened": ("medium", False),
    "shadowed-tool": ("medium", False),
    "hidden-unicode": ("medium", False),
    "addresses-reviewer": ("medium", False),
}


def finding(
    rule: str,
    message: str,
    snapshot: Snapshot,
    path: str,
    line: int | None = None,
    *,
    removed: bool = False,
    details: Mapping[str, str] | None = None,
) -> Finding:
    """`removed` says that `snapshot` is the base, and the place is not in the head."""
    severity, blocking = RULES[rule]
    return Finding(
        source="integrity",
        rule=rule,
        severity=severity,
        blocking=blocking,
        path=path,
        line=line,
        side="base" if removed else "head",
        excerpt="".join(snapshot.lines(path)[line - 1 : line])[:300] if line else "",
        message=message,
        details=tuple(
            Detail(label=label, text=trim(text, 800))
            for label, text in (details or {}).items()
            if text
        ),
    )


def some(names: list[str], limit: int = 5) -> str:
    """The first few of a list, and how many are left."""
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
