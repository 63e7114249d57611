"""A methods paragraph for a paper, from what a result records."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bayesrank.protocols.models import Family

if TYPE_CHECKING:
    from bayesrank.api.result import Result

_SOURCES = {
    "Schwarz 1978": (
        "Schwarz, G. (1978). Estimating the dimension of a model. Annals of Statistics 6, 461–464."
    ),
    "Drton and Plummer": (
        "Drton, M. and Plummer, M. (2017). A Bayesian information criterion for singular models. "
        "Journal of the Royal Statistical Society B 79, 323–380."
    ),
    "Watanabe 2013": (
        "Watanabe, S. (2013). A widely applicable Bayesian information criterion. Journal of "
        "Machine Learning Research 14, 867–897."
    ),
    "Meng and Wong": (
        "Meng, X.-L. and Wong, W. H. (1996). Simulating ratios of normalizing constants via a "
        "simple identity: a theoretical exploration. Statistica Sinica 6, 831–860."
    ),
    "Besag and Clifford": (
        "Besag, J. and Clifford, P. (1991). Sequential Monte Carlo p-values. Biometrika 78, "
        "301–304."
    ),
    "(Takane)": "Takane, Y. On likelihood ratio tests for dimensionality selection.",
}
_CRITERIA = {
    "bic": "BIC (Schwarz 1978)",
    "sbic": "the singular BIC (Drton and Plummer 2017)",
    "wbic": "WBIC (Watanabe 2013)",
    "evidence": (
        "the marginal likelihood, by bridge sampling (Meng and Wong 1996) along a ladder of "
        "temperatures"
    ),
}


def methods_paragraph(result: Result) -> tuple[str, list[str]]:
    """The paragraph, and the works that it cites."""
    settings, noun = result.settings, result.noun
    options, family = settings["options"], Family.registry.get(settings["family"])
    ranks = ", ".join(map(str, result.table.index))
    sentences = [
        f"We compared {noun}s {ranks} with bayesrank {settings['versions']['bayesrank']} "
        f"({settings['title']})."
    ]
    sentences += [family.methods] if family else []
    if "lrt" in options["criteria"]:
        sentences.append(
            "The likelihood-ratio statistic of one rank against the next need not be χ² (Takane), "
            f"so each was referred to {_calibration(result)}. A statistic beyond every simulated "
            "one got its p-value from an exponential tail. "
            + (
                "Every rank tried was"
                if result.all_rejected
                else "We took the first rank that was not"
            )
            + f" rejected at α = {options['alpha']:g}."
        )
    if named := [text for name, text in _CRITERIA.items() if name in options["criteria"]]:
        sentences.append(f"We computed {'; '.join(named)}.")
    if "sbic" in result.table:
        given = settings["model"].get("learning_coefficients_given")
        if family:
            sentences.append(family.coefficients_source)
        elif given is not None:
            how = "supplied" if given else "estimated by sampling"
            sentences.append(f"The learning coefficients were {how}.")
    if "wbic" in result.table or "evidence" in result.table:
        prior = f" and {family.describe_prior(settings['model'])}" if family else ""
        name = "wbic" if "wbic" in result.table else "evidence"
        error = result.table.loc[result.best[name], f"{name}_mcse"]
        sentences.append(
            f"Sampling used {options['chains']} chains{prior}; the Monte Carlo error of the "
            f"leading {noun}'s {result.RULES[name]} was {error:.2g}."
        )
    sentences.append(
        f"The selected {noun} was {result.rank}{' or more' * result.all_rejected} "
        f"({result.RULES[result.rule]}). The random seed was {settings['seed']}."
    )
    text = " ".join(sentences)
    cited = [source for key, source in _SOURCES.items() if key in text]
    own = [
        entry
        for entry in (family.references if family else ())
        if entry.partition(",")[0] in text and _year(entry) in text
    ]
    return text, sorted([*cited, *own])


def _year(reference: str) -> str:
    return reference.partition("(")[2][:4]


def _calibration(result: Result) -> str:
    kind = result.settings["calibration"]
    if kind == "law":
        return "its own null law, by simulation"
    most = result.details["null_draws"].max()
    name = "a permutation law" if kind == "permutation" else "a parametric bootstrap"
    return (
        f"{name} with early stopping (Besag and Clifford 1991; the longest run had "
        f"{0 if most != most else most:.0f} samples)"
    )
