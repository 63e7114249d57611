"""A plain sentence for each kind of `Finding`: what to distrust, and what to try."""

from collections.abc import Iterable

from bayesrank.present.findings import criteria, regression, sampling, scaling, series, tables
from bayesrank.protocols.outcome import Finding

#: A template for the finding's facts, or a function of them.
SENTENCES = {
    kind: form
    for topic in (criteria, sampling, tables, regression, series, scaling)
    for kind, form in topic.SENTENCES.items()
}


def sentences(findings: Iterable[Finding]) -> list[str]:
    """The notes that tell of these findings. Some findings need none."""
    forms = ((SENTENCES[kind], facts) for kind, facts in findings)
    return list(filter(None, ((f if callable(f) else f.format)(**facts) for f, facts in forms)))
