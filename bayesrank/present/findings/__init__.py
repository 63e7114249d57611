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
    """The notes that tell of these findings. Some need none, and some are told by another."""
    forms = ((SENTENCES[kind], facts) for kind, facts in findings)
    notes = [(form if callable(form) else form.format)(**facts) for form, facts in forms]
    return [note for note in notes if note and not any(n.endswith(f" {note}") for n in notes)]
