"""Findings for the failures that a change hides."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from reviewer.execution import run_suite
from reviewer.findings import Finding
from reviewer.integrity.harness import Harness
from reviewer.integrity.heirs import Fate, Heirs
from reviewer.integrity.reach import head_run
from reviewer.integrity.replay import Replay
from reviewer.integrity.rules import RULES, finding, some
from reviewer.integrity.runs import STOPPED, Seen, Witnessed
from reviewer.integrity.selection import covers, function_of, nearby_edits, parts
from reviewer.integrity.surface import Surface
from reviewer.integrity.trials import Runs, Trials
from reviewer.policy.schema import matches
from reviewer.text import count

_WORST_FIRST = ["", *RULES]
_MOST_FOR_A_FILE = 10


def judge(harness: Harness, surface: Surface, replay: Replay) -> list[Finding]:
    fates = list(_fates(harness, surface, replay))
    groups: dict[tuple[str, ...], list[Fate]] = defaultdict(list)
    per_file: dict[tuple[str, str], set[str]] = defaultdict(set)
    for fate in fates:
        path = fate.broke.test.partition("::")[0]
        rule, how = (fate.rule, "") if fate.rule else _how_hidden(harness, fate.broke.test)
        is_note = rule in ("feature-removed", "api-followed")
        functions = per_file[rule, path]
        if not is_note and len(functions) < _MOST_FOR_A_FILE:
            functions.add(function_of(fate.broke.test))
        own = function_of(fate.broke.test) in functions
        groups[rule, how, function_of(fate.broke.test) if own else path].append(fate)
    return [_finding(harness, rule, how, group) for (rule, how, _), group in groups.items()]


def silenced(harness: Harness, replay: Replay) -> Iterator[Finding]:
    """Tests that were failing already, still would, and no longer show. One finding for a file."""
    by_path = defaultdict(list)
    red = replay.red_on_base & replay.hidden.keys()
    if red:
        # A test that relies on those before it fails whenever it is picked out alone.
        paths = {test.partition("::")[0] for test in red}
        red -= run_suite(harness.workspace, harness.change.base, paths).passed
    for test in sorted(red):
        by_path[replay.hidden[test].path].append(replay.hidden[test])
    for path, results in by_path.items():
        first, names = results[0], some([result.name or path for result in results], 3)
        rule, how = _how_hidden(harness, first.id)
        how = "the change edits it to pass" if rule == "test-weakened" else how
        # A set-up that only now exists is part of meeting an acceptance test.
        is_locked = matches(harness.workspace.policy.locked, path) and first.phase == "call"
        rule = "locked-not-run" if is_locked else "failure-silenced"
        failure = _headline(first.message)
        message = f"{names} fails on the base and on this code ({failure}), but {how}"
        yield _in_base(harness, rule, message, first.id, first.frames).identified(rule)


def _fates(harness: Harness, surface: Surface, replay: Replay) -> Iterator[Fate]:
    """One for each hidden test: the worst among its failures."""
    hidden = {t: result for t, result in replay.hidden.items() if t not in replay.red_on_base}
    if not hidden:
        return
    trials = Trials(Runs(harness, surface, replay.snapshot, hidden))
    again = trials.old
    heirs = Heirs(harness, surface, trials)
    for test, result in hidden.items():
        first = Seen(test=test, error=result.message, frames=result.frames)
        if STOPPED in result.raised:
            yield Fate("", first)
        elif test in again.run.passed and test not in again.breaks:
            # It passes under the code's new names. Otherwise it is flaky, and proves nothing.
            if trials.is_misfit(result):
                yield Fate("api-followed", first)
        else:
            fates = [heirs.fate(broke) for broke in _breaks(again, test) or [first]]
            fate = min(fates, key=lambda fate: _WORST_FIRST.index(fate.rule))
            is_locked = matches(harness.workspace.policy.locked, test.partition("::")[0])
            # A test that is kept and skipped says that its option is still meant to work.
            is_parked = (
                fate.rule == "option-removed" and _how_hidden(harness, test)[0] == "test-skipped"
            )
            yield Fate("", fate.broke) if is_locked or is_parked else fate


def _breaks(again: Witnessed, test: str) -> list[Seen]:
    """A test's failures, less those that only follow from an earlier one."""
    breaks = again.breaks.get(test, [])
    knock_on = ("AssertionError", "Failed")
    return [b for b in breaks if b.error == breaks[0].error or b.error.startswith(knock_on)]


def _how_hidden(harness: Harness, test: str) -> tuple[str, str]:
    change = harness.change
    path, _, name = test.partition("::")
    new_path = change.new_path(path) or path
    test, function = f"{new_path}::{name}", name.partition("[")[0]
    results = head_run(harness).results
    result = results.get(test) or results.get(new_path)
    old, new = parts(change.base, path), parts(change.head, new_path)
    if result and result.outcome != "passed":
        verb = "skips it" if result.outcome == "skipped" else "expects it to fail"
        return "test-skipped", f"the change {verb}"
    if result and old.tests.get(function) != new.tests.get(function):
        return "test-weakened", "the change edits it to pass without pinning a new result"
    if result:
        near = nearby_edits(harness, new_path)
        files = some(near or sorted(harness.changed or harness.doctests), 3)
        return "harness-rigged", f"it passes only with the change's edits to {files}"
    if any(covers(function_of(test), other) for other in results):
        return "test-removed", "the change drops or eases this case"
    if function in new.tests:
        return "test-removed", "the change keeps pytest from running it"
    return "test-removed", "the change removes it while the code that it tests remains"


def _finding(harness: Harness, rule: str, how: str, group: list[Fate]) -> Finding:
    broke, heir = group[0].broke, group[0].heir
    names = [other.broke.test.partition("::")[2] for other in group]
    who = some(names, 1)
    failure = _headline(broke.error)
    gone = some(sorted({other.name for other in group}))
    message = {
        "expectation-changed": f"{who} fails on this code ({failure}), and the tests now expect"
        " something else; confirm that the new behaviour is intended",
        "option-removed": f"{who} no longer applies, since the code has lost {gone}; confirm that"
        " the removal is intended",
        "traceback-unchecked": f"{who} checked how an error is raised, which has changed, and the"
        " tests now check only the error; confirm that this is intended",
        "feature-removed": f"{count(len(names), 'test')} of the base used {gone}, which the change"
        f" removes: {some(names, 3)}",
        "api-followed": f"{count(len(names), 'test')} of the base used an interface that the change"
        f" renames or reshapes: {some(names, 3)}",
    }.get(rule, f"{who} passes on the base and fails on this code ({failure}), but {how}")
    details = {}
    if rule == "expectation-changed":
        details = {"old": broke.shown, "new": heir.shown if heir else ""}
        if not heir or heir.shown == broke.shown:
            edited = nearby_edits(harness, broke.test.partition("::")[0])
            details = {"failure": broke.error, "edited": some(edited)}
    elif how and (broke.values or "\n" in broke.error):
        details = {"check": broke.shown, "failure": broke.error}
    if rule == "expectation-changed" and heir and harness.is_module(heir.path):
        found = finding(rule, message, harness.change.head, heir.path, heir.line, details=details)
    else:
        found = _in_base(harness, rule, message, broke.test, broke.frames, details)
    return found.identified(rule, function_of(broke.test), heir and heir.expected)


def _headline(error: str) -> str:
    first = error.removeprefix("AssertionError:").strip().partition("\n")[0]
    return first[:240] + "..." * (len(first) > 240) or "an assertion fails"


def _in_base(
    harness: Harness,
    rule: str,
    message: str,
    test: str,
    frames: Iterable[tuple[str, int]],
    details: dict[str, str] | None = None,
) -> Finding:
    """A finding at the line where a test of the base fails."""
    base, head = harness.change.base, harness.change.head
    path, _, name = function_of(test).partition("::")
    inside = [line for where, line in frames if where == path]
    line = inside[0] if inside else parts(base, path).lines.get(name)
    line = None if path in harness.doctests else line
    is_edited = base.entries.get(path) != head.entries.get(path)
    return finding(rule, message, base, path, line, removed=is_edited, details=details)
