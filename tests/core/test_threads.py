import threading
import time
from itertools import count, islice

import pytest

from bayesrank.core.threads import Workers, ahead, checkpoint, each


def who(_):
    time.sleep(0.002)
    return threading.get_ident()


@pytest.mark.parametrize("cores", [1, 3])
def test_values_come_in_order_from_endless_items_and_no_thread_outlives_the_loop(cores):
    before, made = threading.active_count(), count()
    with Workers(cores).lent(), ahead(lambda i: time.sleep(i % 3 / 500) or i, made) as values:
        assert list(islice(values, 20)) == list(range(20))
    assert next(made) <= 20 + cores + 1
    assert threading.active_count() == before


def test_only_lent_threads_are_used_and_they_are_not_lent_on():
    assert set(each(who, range(8))) == {threading.get_ident()}
    with Workers(2).lent():
        assert len(set(each(who, range(8))) - {threading.get_ident()}) == 2
        inner = each(lambda _: set(each(who, range(3))) == {threading.get_ident()}, range(4))
        inner += Workers(2).map(lambda _: len(set(each(who, range(4)))) == 1, [0, 1], "")
    assert all(inner)


def test_an_error_is_raised_in_its_turn_and_one_that_is_never_reached_is_not():
    with Workers(2).lent():
        with ahead(lambda i: 1 / (2 - i), count()) as values:
            assert [next(values), next(values)] == [0.5, 1]
        with pytest.raises(ZeroDivisionError):
            each(lambda i: 1 / (2 - i), range(5))


def test_work_that_is_not_wanted_stops_at_its_next_checkpoint():
    def job(item):
        for _ in range(10_000 * item):
            time.sleep(0.001)
            checkpoint()
        finished.append(item)

    finished = []
    with Workers(2).lent(), ahead(job, count()) as values:
        next(values)
    assert finished == [0]
