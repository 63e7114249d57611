"""A methods paragraph for a paper, from what a result records."""

from bayesrank.criteria import CHOICES, CRITERIA
from bayesrank.present.summary import headline, recommended
from bayesrank.protocols.family import Bayesian, Family
from bayesrank.selection.comparison import Comparison


def methods_paragraph(result: Comparison) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    setup, noun, criteria = result.setup, result.noun, result.criteria
    family = Family.registry.get(setup.family, Family)
    ranks, computed = ", ".join(map(str, result.table.index)), [c.citation for c in criteria]
    major = result.rule == "major"
    sentences = [
        f"We compared {noun}s {ranks} with bayesrank {setup.versions['bayesrank']} "
        f"({setup.title}).",
        _numbers(result) if major else "",
        family.methods * ("loglik" in result.table),
        f"We computed {'; '.join(filter(None, computed))}." * any(computed),
        *(criterion.methods(result) for criterion in criteria if criterion.name != "major"),
    ]
    for name in result.sampled[:1]:
        prior = f" and {family.describe_prior(setup.model)}" if issubclass(family, Bayesian) else ""
        error = result.table.loc[result.best[name], f"{name}_mcse"]
        sentences.append(
            f"Sampling used {setup.options.chains} chains{prior}; the Monte Carlo error of the "
            f"leading {noun}'s {CHOICES[name].label} was {error:.2g}."
        )
    if not major:
        rule = CHOICES[result.rule].label
        sentences.append(f"The selected {noun} was {recommended(result)} ({rule}).")
    sentences.append(f"The random seed was {setup.seed}.")
    text = " ".join(filter(None, sentences))
    works = {*family.references, *(work for each in criteria for work in each.references)}
    # A work is cited if the text has its first author and its year.
    return text, sorted(
        w for w in works if w.partition(",")[0] in text and w.partition("(")[2][:4] in text
    )


def _numbers(result: Comparison) -> str:
    """The major and the detectable number, how they were found, and why others may differ."""
    found, others = headline(result), [c.name for c in result.criteria if c.model_based]
    return (
        f"We found {found[0].lower()}{found[1:]}, of {result.best['robust']} detectable. "
        + CRITERIA["major"].methods(result)
        + (
            " The model-based criteria ask instead whether a rank is exact under the model, so "
            "they also count minor dimensions and any misfit of its noise."
        )
        * any(result.best[name] > result.rank for name in others)
    )
