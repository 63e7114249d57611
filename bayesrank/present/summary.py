"""The answer in plain words, with which the printout, the plot and the report lead."""

from typing import Any

from bayesrank.core.errors import counted, joined
from bayesrank.criteria import CHOICES, CRITERIA
from bayesrank.present.findings import sentences
from bayesrank.protocols.outcome import Finding
from bayesrank.selection.comparison import Comparison


def recommended(result: Comparison) -> str:
    """The recommended rank, which may be only a lower bound."""
    return f"{result.rank}{' or more' * result.all_rejected}"


def chosen(result: Comparison, key: str) -> str:
    """One criterion's name and choice."""
    return f"{CHOICES[key].label} {choice(result, key)}"


def choice(result: Comparison, key: str) -> str:
    """One criterion's choice, which is a lower bound if it was still rising at the last rank."""
    label = CHOICES[key].label
    rising = result.noun == "rank" and any(
        kind in ("at_the_top", "still_rising") and label in facts["criteria"]
        for kind, facts in result.findings
        if not facts.get("exhausted")
    )
    return f"{result.best[key]}{' or more' * rising}"


def headline(result: Comparison) -> str:
    """The recommendation, and how sure it is or which rule gave it."""
    if result.rule != "major":
        rule = CRITERIA[result.rule].described(result)
        return f"Recommended {result.noun}: {recommended(result)}, by {rule}"
    return major_headline(result.extras["major"])


def major_headline(facts: dict[str, Any]) -> str:
    """The major number, and how sure it is."""
    number, *others = facts["plausible"]
    chance = "over 0.99" if facts["probability"] > 0.99 else f"{facts['probability']:.2f}"
    also = f"; also plausible: {', '.join(map(str, others))}" * bool(others)
    found = counted(number, f"major {facts['dimension']}").replace("0 ", "No ", number == 0)
    return f"{found} (probability {chance}{also})"


def explanation(result: Comparison) -> list[str]:
    """The sentences that follow the headline: the detectable number, and the other choices."""
    if result.rule != "major":
        return ["Choices: " + ", ".join(chosen(result, key) for key in result.best)]
    facts, detectable, major = result.extras["major"], result.best["robust"], result.plausible[0]
    lines = [f"That is outside `ranks`, of which {result.rank} is nearest."] * (
        major != result.rank
    )
    if levels := [f"{count} {level}" for level, count in facts["levels"].items()]:
        lines.append(f"They form levels: they can also be read as {joined(levels)}.")
    untested = any(kind == "too_few_columns" for kind, _ in result.findings)
    if detectable > major:
        why = f": {sentences([Finding(*facts['minor'])])[0]}" if facts["minor"] else ""
        lines.append(f"More are detectable ({detectable} in all), but minor{why}.")
    elif untested:
        lines.append(f"There are too few variables to test for a further {facts['dimension']}.")
    else:
        lines.append(f"No{' further' * (major > 0)} {facts['dimension']} stands out of the noise.")
    by_model, rules = (
        [c.key for each in result.criteria if each.model_based is kind for c in each.choices]
        for kind in (True, False)
    )
    if keys := [key for key in by_model if key in result.best]:
        picks = [result.best[key] for key in keys if key in CRITERIA]
        lead = "The model-based criteria"
        if major != result.rank:
            lead += ", within `ranks`"
        elif max(picks) > major and not untested:
            lead += " count those too" if detectable > major else " also count any misfit"
        elif min(picks) < major:
            lead += " need stronger evidence"
        lines.append(f"{lead}: {', '.join(chosen(result, key) for key in keys)}.")
    if keys := [key for key in rules if key not in ("major", "robust")]:
        lines.append(f"Other rules: {', '.join(chosen(result, key) for key in keys)}.")
    return lines


def reasons(result: Comparison) -> dict[str, str]:
    """Of `Outcome.tables`, those that show why the rule chose as it did: name -> title."""
    return {name: name.capitalize() for name in result.extras.get("major", {}).get("tables", ())}
