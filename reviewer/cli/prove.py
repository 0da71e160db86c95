"""`review prove`."""

import os
from pathlib import Path
from typing import Any

import click

from reviewer.cli import console, options


@click.command("prove")
@click.argument("test_file", type=options.EXISTING_FILE)
@options.change
@options.output("text", "json", "markdown")
@options.no_cache
def prove(test_file: Path, form: str, output: Path | None, no_cache: bool, **change: Any) -> None:
    """Run one pytest file, sandboxed, on the base and on the head.

    Exits with 0 when the test ran on both sides, whatever its results, and else with 3.
    """
    from reviewer.report.proof import render_proof
    from reviewer.session import open_session
    from reviewer.verify.proofs import Prover

    with open_session(**change, use_cache=not no_cache) as session, console.progress() as progress:
        touched = [file.path for file in session.change.files]
        inside = Path(os.path.relpath(test_file.resolve(), session.change.store.root)).as_posix()
        about = touched[0] if touched and inside.startswith("..") else inside
        with progress("running the test on both sides"):
            proof = Prover(session.workspace_for(about)).prove(test_file.read_bytes())
        proof = session.mask.apply(proof)
    console.write(render_proof(proof, form), output)
    raise click.exceptions.Exit(0 if {proof.base, proof.head} <= {"pass", "fail"} else 3)
