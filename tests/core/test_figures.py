from bayesrank.core.labels import shortened


def test_long_questions_are_shortened_to_what_tells_them_apart():
    asked = [
        f"How much do you agree with the following statement? I feel {x}" for x in ("calm", "sad")
    ]
    assert shortened(asked) == ["… feel calm", "… feel sad"]
