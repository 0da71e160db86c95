"""The pytest plugin that selects tests and reports what each did.

PYTEST_DONT_REWRITE, since it has no assertions and its bytecode cannot be saved.
"""

from __future__ import annotations

import os
import sys
from typing import Any, Iterator

import pytest
from demur_events import (  # type: ignore[import-not-found]
    JOB,
    describe,
    emit,
    finish,
    is_selected,
    load_observers,
    may_hold_selected,
    notify,
    rank,
    shorten,
)

_MANY_FAILURES = 200

# In the sandbox's empty /tmp, `tmp_path` would get the names that the user's own first runs had,
# and what those left behind would look like files that the tests lack.
if os.environ.get("TMPDIR") == "/tmp":
    os.makedirs(os.environ.setdefault("PYTEST_DEBUG_TEMPROOT", "/tmp/demur"), exist_ok=True)

load_observers()

# pytest calls this hook for every file of the repository, so the whole suite goes without it.
if JOB["select"] is not None and int(pytest.__version__.split(".")[0]) >= 7:

    def pytest_ignore_collect(collection_path: Any) -> bool | None:
        return None if may_hold_selected(str(collection_path)) else True
elif JOB["select"] is not None:

    def pytest_ignore_collect(path: Any) -> bool | None:  # type: ignore[misc]
        return None if may_hold_selected(str(path)) else True


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> Iterator[None]:
    """pytest-cov starts here. On a part of the suite it only costs time, and fails its gate."""
    if JOB["select"] is not None or JOB["model_test"]:
        early_config.known_args_namespace.no_cov = True
        early_config.known_args_namespace.cov_source = []
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_cmdline_main(config: Any) -> Iterator[None]:
    """A model's test keeps the project's options, apart from those that choose or spread tests."""
    option = config.option
    _seed_shuffling(option)
    if JOB["model_test"]:
        config.args[:] = [JOB["model_test"]]
        option.keyword = option.markexpr = ""
        option.deselect = option.ignore = option.ignore_glob = None
        option.lf = option.stepwise = option.pyargs = False
    one_test = len(JOB["select"] or ()) == 1 and "::" in JOB["select"][0]
    if JOB["model_test"] or JOB["order"] or one_test:
        option.numprocesses, option.dist, option.distload, option.tx = 0, "no", False, []
    yield


def _seed_shuffling(option: Any) -> None:
    """pytest-randomly and pytest-random-order would give each side another order."""
    seed = JOB["seed"]
    if getattr(option, "randomly_seed", None) in ("default", "last"):
        option.randomly_seed = seed
        emit("seeded", option=f"--randomly-seed={seed}")
    if str(getattr(option, "random_order_seed", "")).startswith("default:"):
        option.random_order_seed = f"default:{seed}"  # without the prefix, it turns shuffling on
        if option.random_order_enabled or not option.random_order_bucket.startswith("default:"):
            emit("seeded", option=f"--random-order-seed={seed}")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    emit("offered", count=len(items), files=sorted({i.nodeid.split("::")[0] for i in items}))
    items[:] = [item for item in items if is_selected(item.nodeid)]
    if JOB["order"]:
        items.sort(key=lambda item: rank(item.nodeid))


def pytest_collection_finish(session: Any) -> None:
    emit("collected", tests=[item.nodeid for item in session.items])
    notify("collected")
    # Hypothesis is slow to import, so its option is set only where a test has imported it.
    hypothesis: Any = sys.modules.get("hypothesis.core")
    if hypothesis and getattr(hypothesis, "global_force_seed", 0) is None:
        hypothesis.global_force_seed = JOB["seed"]
        if hasattr(session.config.option, "hypothesis_seed"):
            emit("seeded", option=f"--hypothesis-seed={JOB['seed']}")


def _describe(excinfo: Any) -> Any:
    error = excinfo.value
    # pytest wraps what a module raised on import.
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        error = error.__cause__ or error.__context__ or error
    return describe(error)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(call: Any) -> Iterator[None]:
    report = (yield).get_result()  # type: ignore[attr-defined]
    if call.excinfo is not None:
        report.demur = _describe(call.excinfo)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report() -> Iterator[None]:
    report = (yield).get_result()  # type: ignore[attr-defined]
    call = getattr(report, "call", None)
    if call is not None and call.excinfo is not None:
        report.demur = _describe(call.excinfo)


def _record(report: Any, phase: str) -> None:
    outcome = "xfailed" if hasattr(report, "wasxfail") and report.skipped else report.outcome
    fields = dict(getattr(report, "demur", {}))
    if report.failed:
        fields["detail"] = shorten(report.longreprtext, 4000)
        fields.setdefault("message", shorten(report.longreprtext, 1500))
    elif report.skipped and isinstance(report.longrepr, tuple):
        fields["message"] = shorten(str(report.longrepr[2]), 1500)
    line = report.location[1] if phase != "collect" else None
    line = line + 1 if isinstance(line, int) else None
    seconds = getattr(report, "duration", 0)
    emit(
        "result",
        id=report.nodeid,
        phase=phase,
        outcome=outcome,
        line=line,
        seconds=seconds,
        **fields,
    )


def pytest_runtest_logstart(nodeid: str) -> None:
    emit("started", id=nodeid)


def pytest_runtest_logreport(report: Any) -> None:
    if report.when == "call" or not report.passed:
        # A test that crashes an xdist worker is reported with no phase.
        _record(report, report.when if report.when in ("setup", "teardown") else "call")


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        _record(report, "collect")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: Any) -> Iterator[None]:
    notify("test_started", item.nodeid)
    yield
    notify("test_finished")
    if item.session.testsfailed > _MANY_FAILURES:
        item.config.option.tbstyle = "native"  # much quicker to format


def pytest_sessionfinish(session: Any) -> None:
    if session.testsfailed > _MANY_FAILURES:
        # pytest prints failures in time that grows with their number times that of all tests.
        session.config.option.tbstyle = "no"
    finish(worker=hasattr(session.config, "workerinput"))
