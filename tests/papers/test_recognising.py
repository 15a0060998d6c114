import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from depthgate.errors import DepthgateError
from depthgate.lab.papers import api, fusion
from depthgate.lab.papers.descriptions import Description, describe_frames
from depthgate.lab.papers.methods import METHODS, score
from depthgate.lab.papers.verifiers import CLASSIFIERS, verify
from depthgate.lab.papers.views import AVERAGED, LEFT, RIGHT, WHOLE
from tests.papers.databases import range_image
from tests.scans import writers


def one_probe(*views):
    """Each view's scores for the gallery, as probes by gallery by views."""
    return np.array(views, np.float32).T[None]


def test_a_view_that_is_right_more_often_counts_for_more():
    right, wrong = np.eye(4), np.eye(4)[[0, 2, 3, 1]]
    weights = fusion.accuracy_weights(np.dstack([right, wrong]))
    assert weights == pytest.approx([0.8, 0.2])
    assert fusion.weighted_sum(one_probe([3, 2, 1], [0, 90, 100]), weights)[0] == pytest.approx(
        [0.8, 0.58, 0.2]
    )


def test_the_majority_outvotes_one_confident_view():
    scores = one_probe([1, 0.99, 0], [1, 0.99, 0], [0, 1, 0.5])
    assert fusion.weighted_sum(scores, np.ones(3)).argmax() == 1
    assert fusion.majority_vote(scores).argmax() == 0


def test_the_rank_combiner_weighs_each_rank_exponentially():
    combined = fusion.rank_combiner(one_probe([3, 2, 1], [1, 2, 3]), np.array([0.4, 0.6]))
    by_hand = [0.4 + 0.6 * np.exp(-2), np.exp(-1), 0.6 + 0.4 * np.exp(-2)]
    assert np.exp(combined[0]) == pytest.approx(by_hand, abs=2e-3)


@given(st.integers(0, 2**32), st.integers(2, 9))
def test_views_that_a_profile_lacks_change_no_ranking(seed, people):
    scores = np.random.default_rng(seed).random((3, people, 4), np.float32)
    padded = np.concatenate([scores, np.full((3, people, 3), np.nan, np.float32)], axis=2)
    assert fusion.unified(padded, None) == pytest.approx(fusion.unified(scores, None), abs=1e-5)


@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_verifier_learns_from_the_gallery_which_pairs_are_genuine(classifier):
    rng = np.random.default_rng(0)
    same = np.eye(30, dtype=bool)
    training, scores = (np.float32(rng.normal(0, 0.08, (30, 30, 7)) + 0.7 * same[..., None]) for _ in "ab")
    scores[:10, :, 4:] = np.nan
    decisions = verify(classifier, training, scores)
    for probes in (slice(10), slice(10, None)):
        assert decisions[probes][same[probes]].min() > decisions[probes][~same[probes]].max()


@pytest.fixture(scope="module", params=METHODS)
def enrolled(request, scan_of):
    return request.param, [describe_frames([scan_of(person)[0]], request.param) for person in range(8)]


def test_turned_probes_find_their_person_and_no_probe_sways_another(enrolled, scan_of):
    method, gallery = enrolled
    probes = [describe_frames([scan_of(person, 20)[0]], method, enrolling=False) for person in range(8)]
    together, alone = score(method, gallery, probes), score(method, gallery, probes[:1])
    assert np.sum(together.ranking.argmax(axis=1) == np.arange(8)) >= 7
    assert np.sum(together.verification.argmax(axis=1) == np.arange(8)) >= 7
    assert alone.ranking[0] == pytest.approx(together.ranking[0], abs=1e-3)
    assert alone.verification[0] == pytest.approx(together.verification[0], rel=1e-2)


def test_a_missing_face_matches_nothing(enrolled):
    method, gallery = enrolled
    scores = score(method, [Description(), *gallery], [Description(), gallery[0]])
    for matrix in (scores.ranking, scores.verification):
        assert (matrix[0] == -np.inf).all() and matrix[1, 0] == -np.inf and matrix[1].argmax() == 1
    assert (score(method, [Description()] * 2, gallery[:1]).ranking == -np.inf).all()


def test_a_papers_method_says_that_one_person_is_too_few():
    with pytest.raises(DepthgateError, match="at least 2"):
        score("2018", [Description()], [])


def test_our_method_names_full_profiles_from_frontal_scans(scan_of):
    gallery = [describe_frames([scan_of(person)[0]], "scanner") for person in range(12)]
    probes = [describe_frames([scan_of(person, 90 * (-1) ** person)[0]], "scanner") for person in range(12)]
    assert np.sum(score("scanner", gallery, probes).ranking.argmax(axis=1) == np.arange(12)) >= 11


def test_the_averaged_half_of_a_profile_is_the_half_that_it_shows(scan_of):
    face = api.align(scan_of(0, -90)[0])
    left, right, averaged = (api.views(face, kind) for kind in (LEFT, RIGHT, AVERAGED))
    assert len(api.views(face, WHOLE)) == 7 and len(averaged) == 4
    assert np.isfinite(left).sum() > 5 * np.isfinite(right).sum()
    lone = np.isnan(right)
    np.testing.assert_array_equal(averaged[lone], left[..., ::-1][lone])


def test_the_documented_example_tells_two_people_apart(scan_of, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (example,) = re.findall(
        r"```python\n(.*?)```", (Path(__file__).parents[2] / "docs/papers.md").read_text(), re.S
    )

    def likeness(first, second):
        Path("monday.ply").write_bytes(writers.ply_binary(range_image(scan_of(first)[0])))
        Path("friday.bnt").write_bytes(writers.bnt(range_image(scan_of(second, 15)[0])))
        exec(example, names := {})
        return names["likeness"]

    assert likeness(0, 0) > 0 > likeness(0, 1)


@pytest.mark.parametrize("name", ["scan.abs.gz", "scan.wrl", "cloud.ply", "binary.pcd"])
def test_a_person_enrols_from_one_scan_and_is_verified_from_another(depthgate, scan_of, tmp_path, name):
    def saved(person, take):
        path = tmp_path / f"{person}-{take}-{name}"
        path.write_bytes(writers.FORMATS[name](range_image(scan_of(person, take=take)[0], -600)))
        return path

    enrolled = depthgate("enroll", "ada", saved(0, 0), "--consent", "signed form")
    assert enrolled.exit_code == 0, enrolled.stderr
    assert depthgate("verify", "ada", saved(0, 1)).exit_code == 0
    assert depthgate("verify", "ada", saved(1, 1)).exit_code == 1
