"""`review doctor`: run the base's suite as a review would, and find out what it lacks."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from reviewer.checks.tests.findings import commonest_error, names
from reviewer.checks.tools.compare import describe_tools
from reviewer.checks.unchecked import suggested_checks
from reviewer.errors import StepError, UsageError
from reviewer.models.diagnosis import diagnose_models
from reviewer.project import Project
from reviewer.report.diagnosis import Diagnosis, Need, ProjectDiagnosis
from reviewer.session import open_session
from reviewer.state import grants as stored
from reviewer.state.grants import Grants
from reviewer.testing import TestRun
from reviewer.testing.withheld import Withheld
from reviewer.util.progress import Progress
from reviewer.util.text import count

Consent = Callable[[Sequence[Withheld]], Sequence[Withheld]]
"""Given what the suite asked for, returns what the person grants."""

# A suite often stops at the first thing that it lacks, so each grant may reveal another.
_MOST_ROUNDS = 25
_DRIVERS = {"psycopg": "postgres", "psycopg2": "postgres", "MySQLdb": "mysql", "mariadb": "mysql"}
_PORTS = {"5432": "postgres", "3306": "mysql", "6379": "redis", "27017": "mongodb"}


def diagnose(
    consent: Consent,
    named: Sequence[str],
    progress: Progress,
    models: Sequence[str] = (),
    **where: Any,
) -> Diagnosis:
    """`named` are variables and paths to grant first. `where` is passed to `open_session`."""
    with open_session(**where, head="HEAD", every_project=True) as session:
        base, checkout = session.change.base_commit, session.change.store.root
        _grant(checkout, [_named(session.root, name) for name in named])
        of_models = diagnose_models(models, session.policy.reviewer, progress)
    offered: set[Withheld] = set()
    for rounds_left in reversed(range(_MOST_ROUNDS)):
        with open_session(**where, head=base, every_project=True, use_cache=False) as session:
            examined = [_examine(project, progress) for project in session.projects]
            asked = {item for _, items, _ in examined for item in items if item.grantable}
            new = sorted(asked - offered)
            offered |= asked
            if rounds_left and new and (granted := consent(new)):
                _grant(checkout, granted)
                continue
            grants = stored.load(checkout)
            services = tuple(sorted({name for _, _, found in examined for name in found}))
            if services != grants.services:
                stored.save(checkout, grants := grants.replace(services=services))
            diagnosis = Diagnosis(
                base=base,
                sandbox="bubblewrap"
                if session.host.sandbox
                else f"none: {session.host.sandbox.why_not}",
                projects=tuple(project for project, _, _ in examined),
                granted_variables=grants.variables,
                granted_paths=grants.mounts,
                grants_file=str(stored.file_for(checkout)),
                policy_variables=session.policy.tests.env,
                policy_mounts=session.policy.sandbox.mounts,
                services=services,
                suggested_checks=tuple(suggested_checks(session.change.head, session.policy)),
                models=tuple(str(seen) for seen in of_models if not seen.is_problem),
                model_problems=tuple(str(seen) for seen in of_models if seen.is_problem),
            )
            return session.mask.apply(diagnosis)
    raise AssertionError("the last round always returns")


def _named(project: Project, name: str) -> Withheld:
    if not (item := project.tests.withheld.find(name)):
        fix = "name a variable that is set, or a git-ignored path from the repository's root"
        raise UsageError(f"there is nothing named {name!r} that the tests do not have already", fix)
    if not item.grantable:
        cause = f"{item} may hold a model's or a forge's key, and is never granted"
        raise UsageError(cause, "leave out the tests that need it, with tests.args in the policy")
    return item


def _grant(checkout: Path, items: Sequence[Withheld]) -> None:
    if items:
        old = stored.load(checkout)
        variables = {*old.variables, *(item.name for item in items if item.kind == "variable")}
        mounts = {*old.mounts, *(item.name for item in items if item.kind != "variable")}
        grants = Grants(variables=tuple(sorted(variables)), mounts=tuple(sorted(mounts)))
        stored.save(checkout, grants.replace(services=old.services))


def _examine(
    project: Project, progress: Progress
) -> tuple[ProjectDiagnosis, set[Withheld], list[str]]:
    """What was found, what the suite asked for, and the services that it connected to."""
    tests, environment = project.tests, project.environment
    found = ProjectDiagnosis(
        folder=project.path,
        python=str(environment.program or ""),
        python_version=environment.version,
        python_origin=environment.origin,
        runner=tests.runner.name,
        tools=tuple(f"{tool.name}: {tool.detail}" for tool in describe_tools(project)),
    )
    if not project.policy.tests.enabled:
        return found.replace(suite="not run here"), set(), []
    if not project.test_modules(project.change.head):
        return found.replace(suite="the base has no tests"), set(), []
    try:
        with progress(f"the base's suite in {project.path}") as step:
            if callable(step):
                tests.listen(step)
            run = tests.suite()
    except StepError as error:
        return found.replace(suite="did not run", problems=[str(error)]), set(), []
    suspects = [*run.failed.values(), *project.rules.doubtful_skips(run)]
    needed = tests.withheld.suspects(run, suspects) if suspects or run.problem else set()
    asked = needed | tests.withheld.asked_by(run)
    outcomes = Counter(result.outcome for result in run.results.values())
    failed = list(run.failed.values())
    found = found.replace(
        suite=", ".join(f"{n:,} {kind}" for kind, n in outcomes.items()) or "no test ran",
        failing=f"{names(failed)} ({commonest_error(failed)})" if failed else "",
        asked_for=[Need(**item._asdict(), required=item in needed) for item in sorted(asked)],
        problems=list(_problems(project, run, needed)),
        output=run.process.output if run.problem else "",
    )
    return found, asked, list(_services(run))


def _problems(project: Project, run: TestRun, needed: Iterable[Withheld]) -> Iterator[str]:
    if run.problem:
        yield run.problem
    elif not run.passed:
        yield "no test passed"
    if needed := sorted(needed):
        yield f"tests fail or are skipped without {project.tests.withheld.explain(needed)}"
    lacking = [result for result in run.failed.values() if result.kind == "missing-module"]
    if lacking and project.environment.how_to_install:
        yield (
            f"{count(len(lacking), 'test')} lacked a package, with Demur's own"
            f" {project.language.name}. Install the project in an environment, or name its"
            " interpreter with --python"
        )


def _services(run: TestRun) -> Iterator[str]:
    """Local servers that the suite connects to, apart from those that it starts itself."""
    starts_servers = any(access.what == "bind" for access in run.accesses or ())
    for access in run.accesses or ():
        host, _, port = access.name.rpartition(":")
        if access.what == "driver" and access.name in _DRIVERS:
            yield _DRIVERS[access.name]
        elif access.what == "connect" and host in ("localhost", "127.0.0.1", "::1"):
            yield from [_PORTS[port]] if port in _PORTS else [] if starts_servers else [access.name]
