import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_softmax
from scipy.stats import rankdata

from facebench.fusion import ALL_RULES, FINALISTS, SCORERS, Ballots, fuse

# One image, three voters, four classes. The last class is everyone's second choice.
WORKED = np.array([[[0.5, 0.15, 0.05, 0.3], [0.4, 0.2, 0.1, 0.3], [0.02, 0.7, 0.08, 0.2]]])

each_rule = pytest.mark.parametrize("rule", SCORERS)
seeds = st.integers(0, 10_000)


def ballots(scores, weights=None):
    return Ballots(scores, log_softmax(scores, axis=2), weights)


def random_scores(seed, shape=(6, 7, 8)):
    """Half of the images have many ties within a voter."""
    scores = np.random.default_rng(seed).normal(size=shape)
    scores[::2] = scores[::2].round()
    return scores


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("sum", np.array([0.92, 1.05, 0.23, 0.8]) / 3),
        ("max", np.log([0.5 / 0.5, 0.7 / 0.3, 0.1 / 0.9, 0.3 / 0.7])),
        ("product", np.log([0.004, 0.021, 0.0004, 0.018]) / 3),
        ("vote", np.array([2, 1, 0, 0]) / 3),
        ("borda", np.array([4 + 4 + 1, 2 + 2 + 4, 1 + 1 + 2, 3 + 3 + 3]) / 3),
        ("reciprocal_borda", np.array([1 + 1 + 1 / 4, 2 / 3 + 1, 2 / 4 + 1 / 3, 3 / 2]) / 3),
        ("trimmed_borda", np.array([2 + 2 + 1, 1 + 1 + 2, 0, 0]) / 3),
        ("top_borda", np.array([9, 8, 4, 9]) / 3),
    ],
)
def test_a_worked_case(rule, expected):
    np.testing.assert_allclose(SCORERS[rule](ballots(np.log(WORKED)))[0], expected)


def test_all_means_the_papers_seven():
    assert len(ALL_RULES) == 7
    assert set(SCORERS) - set(ALL_RULES) == {"top_borda"}


def test_trimming_removes_the_class_that_plain_borda_chooses():
    said = ballots(np.array([[[4.0, 2, 1, 3], [4, 1, 2, 3], [1, 4, 2, 3], [1, 2, 4, 3]]]))
    assert fuse(said, "borda").argmax() == 3
    assert fuse(said, "trimmed_borda").argmax() == 0


def test_top_borda_overturns_a_lead_that_came_from_poor_classes():
    # Two of three voters prefer class 0 to class 1, but the third puts four others between them.
    said = ballots(np.array([[[8.0, 7, 6, 5, 4, 3, 2, 1]] * 2 + [[4, 8, 3, 2, 1, 7, 6, 5]]]))
    assert fuse(said, "borda").argmax() == 1
    np.testing.assert_allclose(3 * SCORERS["top_borda"](said)[0], [13, 13, 8, 5, 0, 6, 0, 0])


@given(seeds)
def test_rank_rules_agree_with_scipys_average_ranks(seed):
    scores = random_scores(seed)
    if seed % 2:  # many classes that nobody favours
        scores = np.dstack([scores - 20, scores, scores - 30])
    said = ballots(scores)
    np.testing.assert_allclose(SCORERS["borda"](said), rankdata(scores, axis=2).mean(axis=1))
    firsts = scores == scores.max(axis=2, keepdims=True)
    votes = (firsts / firsts.sum(axis=2, keepdims=True)).mean(axis=1)
    np.testing.assert_allclose(SCORERS["vote"](said), votes)
    finalists = rankdata(-fuse(said, "borda"), "min", axis=1) <= FINALISTS
    for rule, kept in (("trimmed_borda", votes > 0), ("top_borda", finalists)):
        expected = np.zeros_like(votes)
        for image, keep in enumerate(kept):
            expected[image, keep] = rankdata(scores[image][:, keep], axis=1).mean(axis=0)
        np.testing.assert_allclose(SCORERS[rule](said), expected)


@each_rule
@given(seeds)
def test_the_order_of_voters_and_the_naming_of_classes_do_not_matter(rule, seed):
    scores, rng = random_scores(seed), np.random.default_rng(seed)
    voters, classes = rng.permutation(7), rng.permutation(8)
    shuffled = fuse(ballots(scores[:, voters][..., classes]), rule)
    np.testing.assert_allclose(shuffled, fuse(ballots(scores), rule)[:, classes], 0, 1e-12)


@each_rule
@given(seeds)
def test_one_voter_gives_its_own_decision(rule, seed):
    scores = np.random.default_rng(seed).normal(size=(9, 1, 6))
    assert np.array_equal(fuse(ballots(scores), rule).argmax(axis=1), scores[:, 0].argmax(axis=1))


@pytest.mark.parametrize("rule", [rule for rule in SCORERS if rule != "max"])
def test_a_weight_of_two_is_a_voter_counted_twice(rule):
    scores = random_scores(0, (20, 3, 8))
    weighted = fuse(ballots(scores, np.array([2.0, 1, 1])), rule)
    np.testing.assert_allclose(weighted, fuse(ballots(scores[:, [0, 0, 1, 2]]), rule))


def test_max_discounts_a_light_voter():
    scores = np.log([[[0.9, 0.1], [0.3, 0.7]]])
    assert fuse(ballots(scores), "max").argmax() == 0
    assert fuse(ballots(scores, np.array([1.0, 2])), "max").argmax() == 1


def test_a_level_count_goes_to_the_larger_posterior_and_then_the_first_label():
    assert fuse(ballots(np.log([[[0.6, 0.4], [0.1, 0.9]]])), "vote").argmax() == 1
    assert fuse(ballots(np.zeros((1, 2, 3))), "vote").argmax() == 0


@each_rule
def test_200_near_uniform_voters_do_not_underflow(rule):
    scores = np.random.default_rng(0).normal(0, 1e-3, (3, 200, 52)).astype(np.float32)
    scores[..., 17] += 0.01
    with np.errstate(all="raise"):
        fused = fuse(ballots(scores), rule)
    assert np.isfinite(fused).all()
    assert (fused.argmax(axis=1) == 17).all()


def test_some_voters_can_be_polled_alone():
    scores, weights = random_scores(1, (2, 4, 5)), np.array([1.0, 2, 3, 4])
    some = fuse(ballots(scores, weights).among(np.array([[0, 1], [3, 1]])), "borda")
    alone = fuse(ballots(scores[1:, [3, 1]], weights[[3, 1]]), "borda")
    np.testing.assert_allclose(some[1:], alone)
