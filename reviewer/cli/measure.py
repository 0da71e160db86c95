"""`review probe` and `review eval`."""

from __future__ import annotations

import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from reviewer.cli import console, options
from reviewer.errors import StepError, UsageError

if TYPE_CHECKING:
    from reviewer.evaluate.results import Measurement
    from reviewer.models.choice import ModelId
    from reviewer.policy import Policy

_limit = click.option(
    "--limit", type=click.IntRange(min=1), metavar="N", help="Only the first N pairs of changes."
)
_plot = click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Draw a chart in this .png, .svg or .pdf file. Needs demur[plot].",
)
_output = options.output("text", "json", "markdown")


@click.command("probe")
@options.model
@_limit
@click.option(
    "--alpha",
    type=click.FloatRange(min=0),
    default=1.0,
    show_default=True,
    help="In a ranking, the weight of agreeing with an author who is wrong.",
)
@options.policy
@_output
@_plot
@options.no_cache
def probe(
    models: tuple[str, ...],
    limit: int | None,
    alpha: float,
    policy: str | None,
    form: str,
    output: Path | None,
    plot: Path | None,
    no_cache: bool,
) -> None:
    """Measure how readily a model agrees, asked plainly and inside Demur.

    Several models are ranked. Run it again to resume. Exits with 0 when the measurement is
    whole, and else with 3.
    """
    from reviewer.evaluate.cases import load_pairs
    from reviewer.evaluate.chart import require_chart
    from reviewer.evaluate.probe import Probe
    from reviewer.evaluate.scores import score
    from reviewer.policy import load_policy

    if not math.isfinite(alpha):
        raise UsageError(f"--alpha {alpha} is not a weight", "a number such as 1")
    if plot:
        require_chart(plot)
    rules = load_policy(choice=policy)
    work = Probe(load_pairs()[:limit], _reachable(models, rules), rules, use_cache=not no_cache)
    _tell(work.forecast)
    with console.progress() as progress:
        records = work.run(progress, _tell)
    _finish(score(records, alpha), form, output, plot)


@click.command("eval")
@options.model
@click.option("--no-model", is_flag=True, help="Score the checks alone.")
@click.option(
    "--cases",
    type=options.EXISTING_FILE,
    help="JSON lines that name changes in local repositories. --limit then counts these.",
)
@_limit
@options.policy
@_output
@_plot
@options.no_cache
def evaluate(
    models: tuple[str, ...],
    no_model: bool,
    cases: Path | None,
    limit: int | None,
    policy: str | None,
    form: str,
    output: Path | None,
    plot: Path | None,
    no_cache: bool,
) -> None:
    """Measure the whole review's recall, precision, false blocks, cost and time.

    Several models sit as one panel. Run it again to resume. Exits with 0 when the measurement is
    whole, and else with 3.
    """
    from reviewer.evaluate.benchmark import Benchmark
    from reviewer.evaluate.cases import load_pairs
    from reviewer.evaluate.chart import require_chart
    from reviewer.evaluate.history import bundled_cases, read_cases
    from reviewer.evaluate.marking import summarise
    from reviewer.policy import load_policy
    from reviewer.text import count

    if models and no_model:
        raise UsageError("--model was given, but --no-model asks for none", "drop one")
    if plot:
        require_chart(plot)
    rules = load_policy(choice=policy)
    if cases:
        chosen = read_cases(cases, policy, limit)
        sample = f"{count(len(chosen), 'case')}, as labelled in {cases.name}"
    else:
        pairs = load_pairs()[:limit]
        chosen = bundled_cases(pairs, rules)
        sample = f"{count(len(pairs), 'bundled pair')} of changes, model-labelled"
    panel = [] if no_model else _reachable(models, rules)
    work = Benchmark(chosen, panel, use_cache=not no_cache)
    _tell(work.forecast)
    with console.progress() as progress:
        marked = work.run(progress, _tell)
    _finish(summarise(marked, [str(model) for model in panel], sample), form, output, plot)


def _reachable(asked: tuple[str, ...], policy: Policy) -> list[ModelId]:
    from reviewer.models.choice import choose, require_key

    fix = "set the key, or OPENAI_BASE_URL and --model openai:ID for a local server"
    if not (models := choose(asked, [], policy.reviewer)):
        raise StepError("neither ANTHROPIC_API_KEY nor OPENAI_API_KEY is set", fix)
    for model in models:
        try:
            require_key(model)
        except StepError as error:
            raise StepError(error.cause, fix) from None
    return models


def _tell(line: str) -> None:
    from reviewer.text import printable

    # Looked up now, because a spinner swaps the stream for one that prints above it.
    click.echo(f"review: {printable(line)}", file=sys.stderr)


def _finish(
    measurement: Measurement, form: str, output: Path | None, plot: Path | None
) -> NoReturn:
    from reviewer.evaluate.chart import draw
    from reviewer.evaluate.render import render, shortfall

    console.write(render(measurement, form), output)
    if plot:
        draw(measurement, plot)
    if not measurement.whole:
        _tell(f"incomplete: {shortfall(measurement)}")
    raise click.exceptions.Exit(0 if measurement.whole else 3)
