"""The order of the words in which questionnaires are usually answered."""

import re
import unicodedata
from collections.abc import Collection
from typing import NamedTuple

from bayesrank.core.labels import as_text


class Order(NamedTuple):
    """Where some words lie on a scale. Only the order of the places means anything.

    On a scale with two poles, opposite answers have opposite places. Place 0 is otherwise kept for
    "never" and the like, which a scale has even if nobody chose it.
    """

    scale: str
    places: dict[str, int]
    has_zero: bool = False


def _places(text: str) -> dict[str, int]:
    """Words that share a place are synonyms, or are ordered differently by different surveys."""
    steps = enumerate(text.split("<"))
    return {word.strip(): place for place, step in steps for word in step.split("|")}


BINARY = "yes or no"
_FROM_ZERO = {
    BINARY: "no|n|false|incorrect|wrong|nein|non < maybe|sometimes < "
    "yes|y|true|correct|right|ja|oui|sí",
    "frequency": "never|none of the time|at no time|not at all < almost never|hardly ever|"
    "very rarely|very seldom < rarely|seldom|infrequently|a little of the time < "
    "sometimes|occasionally|once in a while|some of the time < about half the time|half the time < "
    "fairly often < often|frequently|quite often|a good bit of the time < "
    "very often|very frequently|usually|most of the time < almost always|nearly always < "
    "always|all of the time|all the time|every time",
    "days": "not at all < several days < more than half the days|over half the days < "
    "nearly every day",
    "calendar": "never < yearly|once a year < a few times a year < less than monthly|"
    "less than once a month < monthly|once a month < a few times a month < weekly|once a week < "
    "a few times a week|several times a week|2 3 times a week < 4 6 times a week < "
    "daily|every day|daily or almost daily",
    "severity": "none|absent < very mild|minimal < mild < moderate < severe < very severe|extreme",
    "Häufigkeit": "nie < sehr selten < selten < manchmal|gelegentlich < oft|häufig < sehr oft < "
    "immer",
    "fréquence": "jamais < rarement < parfois < souvent < très souvent < toujours",
    "frecuencia": "nunca < casi nunca < rara vez|raramente < a veces|algunas veces < "
    "a menudo|frecuentemente < casi siempre < siempre",
}
_OTHERS = {
    "quality": "terrible|very poor|very bad < poor|bad < below average < "
    "fair|average|acceptable|neutral < above average < good < very good < excellent",
    "level": "very low < low < below average < medium|moderate|average < above average < high < "
    "very high",
    "certainty": "definitely not < probably not < might or might not|maybe|possibly < "
    "probably|probably yes < definitely|definitely yes",
    "Zustimmung": "stimme überhaupt nicht zu|stimme gar nicht zu|trifft überhaupt nicht zu|"
    "trifft gar nicht zu < stimme nicht zu|trifft nicht zu < stimme eher nicht zu|"
    "trifft eher nicht zu < weder noch|teils teils|neutral < stimme eher zu|trifft eher zu < "
    "stimme zu|trifft zu < stimme voll zu|stimme voll und ganz zu|trifft voll zu|"
    "trifft voll und ganz zu",
    "accord": "pas du tout daccord < pas daccord < plutôt pas daccord < neutre|"
    "ni daccord ni pas daccord|ni en accord ni en désaccord < plutôt daccord < daccord < "
    "tout à fait daccord",
    "acuerdo": "totalmente en desacuerdo < muy en desacuerdo < en desacuerdo < neutral|"
    "ni de acuerdo ni en desacuerdo < de acuerdo < muy de acuerdo < totalmente de acuerdo",
    "同意": "非常不同意 < 不同意 < 一般|中立 < 同意 < 非常同意",
}
_LISTED = [
    Order(name, _places(text), name in _FROM_ZERO) for name, text in (_FROM_ZERO | _OTHERS).items()
]

#: What grades a quality, as in "slightly agree", "agree a little" or "not at all important".
_DEGREES = _places(
    "not at all|not|none|none at all|at all|very slightly or not at all < "
    "not very|not too|not so|not much|slightly|a little|a little bit|a bit|mildly|barely|hardly < "
    "somewhat|tend to|partly|partially < moderately|moderately so|fairly|a moderate amount < "
    "|mostly|quite|quite a bit|rather|probably < "
    "very|very much|very much so|strongly|highly|a lot < "
    "extremely|very strongly|completely|totally|entirely|definitely|certainly|absolutely|"
    "exactly|a great deal"
)
_DEGREE = "|".join(sorted(filter(None, _DEGREES), key=len, reverse=True))
_GRADED = re.compile(rf"(?:i )?(?:({_DEGREE})(?: |$))?(.*?)(?: ({_DEGREE}))?")
_MIDDLE = re.compile(r"neutral|undecided|neither\b.*|neutral .*")
_OPPOSITES = {
    "disagree": "agree",
    "dissatisfied": "satisfied",
    "unlikely": "likely",
    "inaccurate": "accurate",
    "false": "true",
    "bad": "good",
    "difficult": "easy",
    "negative": "positive",
    "worse": "better",
    "oppose": "support",
}
#: Scaling needs to know whether large means near or far, so such words are never coded unasked.
_NEARNESS = {"similar", "dissimilar", "alike", "close"}
_NO_ANSWER = re.compile(
    r"|n ?a|nan|null|not applicable|does not apply|no answer|no response|not answered|not asked|"
    r"missing|refused|refusal|skipped|(i )?(prefer|would rather|rather) not (to )?(say|answer)"
)
_NO_OPINION = re.compile(r"(i )?(dont|do not) know|dk|not sure|unsure|no opinion|cant say")


def plain(word: object) -> str:
    """An answer without its letter case and punctuation."""
    text = unicodedata.normalize("NFKC", as_text(word)).casefold()
    return " ".join(re.sub(r"[^\w+]|_", " ", re.sub("['’]", "", text)).split())


def is_no_answer(word: str) -> bool:
    """Whether a `plain` word surely says that no answer was given."""
    return _NO_ANSWER.fullmatch(word) is not None


def is_no_opinion(word: str) -> bool:
    """Whether it is like "don't know", which some surveys put in the middle of the scale."""
    return _NO_OPINION.fullmatch(word) is not None


def order_of(words: Collection[str]) -> Order | None:
    """The order of these `plain` words, if it is beyond doubt."""
    listed = (
        order._replace(places={word: order.places[word] for word in words})
        for order in _LISTED
        if all(word in order.places for word in words)
    )
    order = next(listed, None) or _graded(words)
    return order if order and len(set(order.places.values())) == len(words) > 0 else None


def _graded(words: Collection[str]) -> Order | None:
    """Degrees of one quality, or of a quality and its opposite."""
    middle = [word for word in words if _MIDDLE.fullmatch(word)]
    parts = {word: found for word in words if (found := _GRADED.fullmatch(word))}
    degrees = {word: _DEGREES[parts[word][1] or parts[word][3] or ""] for word in parts}
    stems = {word: parts[word][2] for word in parts if word not in middle}
    qualities = set(stems.values())
    denied = any(word.startswith(("not ", "none")) for word in stems)
    opposites = {
        prefix + stem: stem for stem in qualities for prefix in ("dis", "un", "in", "im", "ir")
    } | ({} if denied and len(qualities) == 1 else _OPPOSITES)
    names = {opposites.get(stem, stem) for stem in qualities} - {""}
    if len(names) > 1 or names & _NEARNESS:
        return None
    name = names.pop() if names else "degree"
    two_poles = any(stem in opposites for stem in qualities) or (
        name in _OPPOSITES.values() and not denied
    )
    if two_poles:
        # Surveys differ on whether "moderately agree" is more or less than "agree".
        doubtful = {_DEGREES["moderately"], _DEGREES[""]} <= {degrees[word] for word in stems}
        if denied or doubtful or "" in qualities:
            return None
    elif middle or len(words) < 2:
        return None
    places = {
        word: degrees[word] * (-1 if stem in opposites else 1) for word, stem in stems.items()
    }
    return Order(name, places | dict.fromkeys(middle, 0), not two_poles)
