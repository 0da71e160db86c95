"""The result of `review prove`."""

from textwrap import indent

from reviewer.findings import Proof
from reviewer.text import squeeze


def render_proof(proof: Proof, form: str) -> str:
    if form == "json":
        return proof.model_dump_json(indent=2, exclude={"rerun"}) + "\n"
    # Four spaces make a code block in Markdown, which nothing inside it can close.
    margin = "    " if form == "markdown" else "  | "
    sides = [("base", proof.base, proof.base_output), ("head", proof.head, proof.head_output)]
    blocks = []
    for side, status, output in sides:
        blocks += [f"{side}: {status.upper()}", indent(output, margin, lambda _: True)]
    reason = squeeze(proof.reason).removeprefix(f"a {proof.outcome}: ")
    blocks.append(indent(f"{proof.outcome}: {reason}", "    " * (form == "markdown")))
    return "\n\n".join(filter(None, blocks)) + "\n"
