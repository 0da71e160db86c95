"""change -> facts -> argue -> verify -> verdict -> report."""

from collections.abc import Sequence
from pathlib import Path

from reviewer import facts as checks
from reviewer.findings import Report, ordered
from reviewer.progress import Progress, silent
from reviewer.session import open_session


def review(
    repo=".",
    *,
    base=None,
    head=None,
    staged=False,
    policy=None,
    python=None,
    no_model=False,
    only=(),
    shard=None,
    facts=(),
    use_cache=True,
    progress=silent,
    **rest,
):
    with open_session(
        repo, base=base, head=head, staged=staged, policy=policy, python=python, use_cache=use_cache
    ) as s:
        out = checks.combine(s, facts) if facts else checks.gather(s, only, shard, progress)
        c = s.change
        out = out.but(findings=ordered(map(s.policy.block.apply, out.findings)))
        return Report(
            **dict(out),
            base=c.base_commit,
            head=c.head_commit,
            tree=c.head_tree,
            files=len(c.files),
            only=only,
        )
