import pytest
from scipy.spatial.distance import pdist

import bayesrank as br


@pytest.mark.parametrize(("point", "ranks"), [([1, 2, 0, 3, 1], (5, 5)), ([1, 2, 0, 3, 0], (3, 5))])
def test_takanes_four_stimuli(point, ranks):
    def predict(x):
        return pdist([[0, 0], [x[0], 0], [x[1], x[2]], [x[3], x[4]]])

    check = br.local_regularity(predict, point)
    assert (check.rank, check.rank_nearby) == ranks
    assert check.regular == (ranks[0] == 5) == ("chi² holds" in str(check))
