import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, norm

from depthgate.lab.bounds import Rate, rate_by_pairs, rate_by_people
from depthgate.lab.metrics import Roc, cmc, ranks
from depthgate.lab.tables import percent, span

scores = st.lists(st.integers(-5, 5).map(float) | st.just(-np.inf), min_size=1, max_size=20)


def test_two_bell_curves_cross_where_theory_says():
    bell = norm.ppf(np.linspace(0, 1, 20_001)[1:-1])
    roc = Roc.of(bell + 3, bell)

    assert roc.equal_error_rate == pytest.approx(norm.cdf(-1.5), abs=1e-3)
    assert roc.verification_rate(0.001) == pytest.approx(norm.sf(norm.isf(0.001) - 3), abs=0.01)


@pytest.mark.parametrize(
    ("genuine", "impostor", "expected"),
    [([2, 3], [0, 1], 0), ([0, 1], [2, 3], 1), ([1, 1], [1, 1], 0.5), ([3, 3, 3, -np.inf], [0, 1], 0.25)],
)
def test_equal_error_rate_at_the_extremes(genuine, impostor, expected):
    assert Roc.of(genuine, impostor).equal_error_rate == expected


@given(scores, scores, st.integers(1, 4))
def test_a_weight_is_the_same_as_repeating_a_score(genuine, impostor, weight):
    weighted = Roc.of(genuine, impostor, [weight] + [1] * (len(impostor) - 1))
    repeated = Roc.of(genuine, impostor + impostor[:1] * (weight - 1))

    assert weighted.false_accepts == pytest.approx(repeated.false_accepts)
    assert 0 <= weighted.equal_error_rate <= 1


def test_a_tie_or_a_missing_face_is_not_rank_1():
    places = ranks([[3, 1, 2], [2, 2, 0], [-np.inf] * 3], [0, 1, 2])

    assert cmc(places, 3) == pytest.approx([1 / 3, 2 / 3, 2 / 3])


def test_more_frames_of_the_same_people_do_not_narrow_the_bounds():
    outcomes, people = [True] * 9 + [False] * 2, list(range(11))
    once, often = rate_by_people(outcomes, people), rate_by_people(outcomes * 50, people * 50)

    assert (often.count, often.of) == (450, 550)
    assert (once.low, once.high) == (often.low, often.high) == pytest.approx(binomtest(9, 11).proportion_ci())


def test_no_error_in_660_visits_is_only_none_in_55_pairs():
    assert rate_by_pairs([], 660, 55, 11).high == pytest.approx(binomtest(0, 55).proportion_ci().high)


def test_false_accepts_that_all_involve_one_person_are_less_certain():
    spread_out = rate_by_pairs([(2 * n, 2 * n + 1) for n in range(40)], 4950, 4950, 100)
    one_wolf = rate_by_pairs([(0, n + 1) for n in range(40)], 4950, 4950, 100)

    assert one_wolf.rate == spread_out.rate and one_wolf.high > 2 * spread_out.high


def test_rounding_never_hides_an_error_or_narrows_a_bound():
    assert [percent(share) for share in (0, 1e-6, 0.5, 0.99998, 1)] == [
        "0%",
        "0.00010%",
        "50.0%",
        "99.9980%",
        "100%",
    ]
    assert span(Rate(1, 2, 0.5, 0.12399, 0.87601)) == "12.3% to 87.7%"
