"""`review plan`: names -> framing -> objections -> acceptance tests -> verdict."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from reviewer.cache import Cache
from reviewer.errors import UsageError
from reviewer.findings import Outcome, Report, Section
from reviewer.masking import Masker
from reviewer.models import Panel
from reviewer.models.choice import NO_KEY, choose, independence
from reviewer.plan.acceptance import write_acceptance_tests
from reviewer.plan.critic import Brief
from reviewer.plan.destination import Destination
from reviewer.plan.document import Plan
from reviewer.plan.framing import strip_framing
from reviewer.plan.names import Name, look_up, named_code
from reviewer.plan.panel import oppose
from reviewer.plan.saved import save_critique
from reviewer.plan.site import Site, open_site
from reviewer.progress import Progress, silent
from reviewer.session import open_session
from reviewer.steps import contained


def critique(
    plan: Plan,
    repo: str | Path = ".",
    *,
    reasons: int = 3,
    write_tests: Path | None = None,
    base: str | None = None,
    policy: str | Path | None = None,
    python: str | Path | None = None,
    models: Sequence[str] = (),
    author_model: str | None = None,
    no_model: bool = False,
    use_cache: bool = True,
    progress: Progress = silent,
) -> Report:
    """Raises `UsageError` where the command exits with 2. A step that fails is in the report."""
    if no_model and (models or write_tests):
        option = "--model" if models else "--write-tests"
        raise UsageError(f"{option} needs a model, but --no-model asks for none", "drop one")
    with ExitStack() as stack:
        site = stack.enter_context(open_site(plan, repo, base, policy))
        authors = [author_model] if author_model else []
        chosen = [] if no_model else choose(models, authors, site.policy.reviewer)
        # Opened first, so that bad usage is found before any money is spent.
        destination = _destination(stack, site, write_tests, python) if write_tests else None
        mask = Masker(plan.text.split("\n"), site.policy.tests.env)
        plan = replace(plan, name=_name(plan, site), text=mask(plan.text))
        names, report = _facts(plan, site)
        if not chosen:
            return mask.apply(_add(report, _unopposed(no_model, bool(destination))))

        cache = Cache(enabled=use_cache)
        stack.callback(cache.prune)
        panel = stack.enter_context(Panel(chosen, site.policy.reviewer, cache, mask))
        with progress("looking for enthusiasm and authority"):
            bare = strip_framing(panel.models[0], plan, {n.text for n in names if n.exists})
        brief = _brief(bare.plan, site, names, mask)
        opposed, sections = oppose(panel.models, brief, reasons, progress)
        opposed = opposed.but(findings=[site.policy.block.apply(f) for f in opposed.findings])
        report = _add(report, Outcome.join([bare.outcome, opposed]))
        report = report.but(sections=[*sections, *bare.sections, *report.sections])
        report = _add(report, save_critique(plan, mask.apply(report)))
        if destination:
            with progress("writing and running acceptance tests"):
                tests = write_acceptance_tests(panel.models[0], brief, opposed, destination)
            report = _add(report, *tests)
        report = report.but(
            notes=[*report.notes, *sorted(panel.notes)],
            independence=independence(chosen, authors),
            usage=panel.budget.usage,
            transcript=panel.transcript and str(panel.transcript),
        )
        return mask.apply(report)


def _add(report: Report, outcome: Outcome, sections: Iterable[Section] = ()) -> Report:
    joined = Outcome.join([report, outcome])
    return report.but(**dict(joined), sections=[*report.sections, *sections])


def _destination(
    stack: ExitStack, site: Site, folder: Path, python: str | Path | None
) -> Destination:
    if not site.root or not site.has_commits:
        raise UsageError(
            "--write-tests needs a git repository with a commit, to run the tests against",
            "give --repo DIR, or start one: git init && git commit --allow-empty -m Start",
        )
    session = open_session(site.root, base="HEAD", policy=site.policy, python=python)
    return Destination.of(stack.enter_context(session), folder)


def _name(plan: Plan, site: Site) -> str:
    """From the repository's root, as every path in a report is."""
    path = Path(plan.name).resolve()
    if site.root and path.is_file() and path.is_relative_to(site.root):
        return path.relative_to(site.root).as_posix()
    return plan.name


def _facts(plan: Plan, site: Site) -> tuple[list[Name], Report]:
    names: list[Name] = []

    def step() -> Outcome:
        if not site.code:
            return Outcome.of("names", "skipped", "outside a repository, so only the plan was read")
        found, outcome = look_up(plan, site.code)
        names.extend(found)
        return outcome

    report = Report(subject="plan", policy=site.policy.preset, notes=tuple(plan.notes))
    outcome = contained("names", step)
    listing = Section(title="What the plan names", items=tuple(map(str, names)))
    return names, _add(report, outcome, [listing] if names else [])


def _unopposed(no_model: bool, wants_tests: bool) -> Outcome:
    if no_model:
        return Outcome.of("reviewer", "skipped", "no model argued against the plan (--no-model)")
    tests = [Outcome.of("acceptance", "skipped", "no model ran, so no test was written")]
    return Outcome.join([Outcome.of("reviewer", "error", NO_KEY), *tests * wants_tests])


def _brief(plan: Plan, site: Site, names: Sequence[Name], mask: Masker) -> Brief:
    settings = site.policy.reviewer
    room = min(settings.part_tokens, settings.context_tokens // 5)
    code = named_code(names, site.code, mask, room) if site.code else ""
    return Brief(plan, site.code, "\n".join(map(str, names)), code, mask)
