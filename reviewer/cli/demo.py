"""`review demo`."""

import sys
from pathlib import Path
from typing import Any

import click

from reviewer.cli import console, options


@click.command("demo")
@click.argument("example", default="session-cache")
@options.reviewers
@options.output()
def demo(example: str, form: str, output: Path | None, **reviewers: Any) -> None:
    """Review a bundled example: session-cache, shell-injection or last-page.

    It also runs the example's own proof and fix. Exits with 0 when it ran, whatever the verdict.
    """
    from reviewer.evaluate.examples import build_example
    from reviewer.execution.scratch import scratch_folder
    from reviewer.model_review.proofs.demo import run_example_proof
    from reviewer.models.providers import PROVIDERS
    from reviewer.pipeline import review

    has_key = any(provider.is_automatic and provider.is_at_hand for provider in PROVIDERS.values())
    reviewers["no_model"] |= not (has_key or reviewers["models"])
    with scratch_folder() as scratch, console.progress() as progress:
        build_example(example, repo := scratch / example)
        report = review(
            repo,
            head="change",
            python=sys.executable,
            use_cache=False,
            progress=progress,
            **reviewers,
        )
        with progress("running the example's own proof and fix"):
            section = run_example_proof(example, repo)
    console.show(report.replace(sections=[*report.sections, section]), form, output)
