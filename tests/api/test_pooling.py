"""`tc.pool_fits` and `topicchains pool`."""

from pathlib import Path

import numpy as np
import pytest
from sampling.harness import CORPUS, assert_same_fit, forbid_sampling

import topicchains as tc


@pytest.fixture(scope="module")
def seed_fits(make_small_fit):
    options = {"model": tc.ClusteredHDP(), "corpus": CORPUS, "heldout": 0.2, "thin": 5}
    return [make_small_fit(seed=seed, chains=seed, **options) for seed in (1, 2, 3)]


def test_pooled_fit_has_every_chain(seed_fits):
    pooled = tc.pool_fits(seed_fits)
    assert (pooled.n_chains, pooled.metadata.all_seeds) == (6, [1, 2, 3]) and "seeds 1, 2, 3" in str(pooled)
    for read_values in (
        lambda fit: fit.trace["log_likelihood"],
        lambda fit: fit.draws("clusters"),
        lambda fit: fit.heldout.chain_perplexities,
    ):
        np.testing.assert_equal(read_values(pooled), np.concatenate(list(map(read_values, seed_fits))))
    np.testing.assert_equal(pooled.chain(2).topic_word, seed_fits[1].chain(1).topic_word)
    assert pooled.heldout.perplexity < pooled.heldout.chain_perplexities.mean()


def test_pooling_a_pooled_fit_equals_pooling_at_once(seed_fits, tmp_path):
    partial = tc.pool_fits(seed_fits[:2])
    tc.pool_fits([partial, seed_fits[2]]).save(tmp_path / "in-steps.h5")
    tc.pool_fits(seed_fits).save(tmp_path / "at-once.h5")
    assert_same_fit(tmp_path / "in-steps.h5", tmp_path / "at-once.h5")
    with pytest.raises(tc.InputError, match=r"same seed \('2'"):
        tc.pool_fits([partial, seed_fits[1]])


def test_pooling_one_fit_reproduces_it(fit):
    tc.pool_fits("fit.h5").save("pooled.h5")
    assert_same_fit("pooled.h5", "fit.h5")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"seed": 1}, "same seed"),
        ({"sweeps": 40}, "different sweeps"),
        ({"warmup": 10}, "different warmup"),
        ({"heldout": 0.2}, "different held-out share"),
        ({"texts": False}, "different redacted"),
        ({"corpus": CORPUS}, "different corpus"),
        ({"model": tc.LDA(4, alpha=0.1, smoothing=0.05)}, "different topics"),
        ({"model": tc.LDA(3, alpha=0.1, smoothing=0.05, passage_tokens=10)}, "different passage_tokens"),
    ],
)
def test_fits_that_differ_in_more_than_the_seed_are_refused(original, make_small_fit, change, cause):
    with pytest.raises(tc.InputError, match=cause):
        tc.pool_fits([original, make_small_fit(**{"seed": 2, "chains": 1} | change)])


def test_redacted_fits_pool_unless_they_hold_out_tokens(seed_fits, original, make_small_fit):
    members = [original, make_small_fit(seed=2)]
    pooled = tc.pool_fits(fit.redact() for fit in members)
    assert pooled.metadata.redacted and pooled.corpus.texts is None
    np.testing.assert_allclose(pooled.doc_topic, tc.pool_fits(members).doc_topic, atol=1e-4)
    with pytest.raises(tc.InputError, match="held-out tokens"):
        tc.pool_fits(fit.redact() for fit in seed_fits)


def test_invalid_arguments_are_refused(original):
    for fits, count, cause in [
        ([], None, "no fits"),
        ([3], None, "takes fits"),
        ([original], 201, "at most 200"),
        *(([original], count, "positive integer") for count in (0, 2.5, True)),
    ]:
        with pytest.raises(tc.InputError, match=cause):
            tc.pool_fits(fits, count)


def test_requested_count_needs_no_sampling_and_survives_an_extension(fit, make_small_fit, cli):
    with forbid_sampling():
        assert "2 topics" in cli("pool", "fit.h5", "--topics", "2", "--out", "fit.h5")
        assert make_small_fit(out="fit.h5").n_topics == 2
    assert make_small_fit(out="fit.h5", sweeps=120).n_topics == 2
    assert make_small_fit(tc.LDA(4), out="fit.h5", force=True).n_topics == 4


def test_pool_command_replaces_only_its_own_output(fit, make_small_fit, cli):
    make_small_fit(seed=2, out="other.h5")
    for _ in range(2):
        assert "4 chains" in cli("pool", "fit.h5", "other.h5", "--out", "pooled.h5")
    cli("name", "pooled.h5", "0=Fruit")
    files = {path: path.read_bytes() for path in Path().iterdir()}
    cli("pool", "fit.h5", "other.h5", "--out", "pooled.h5", fails="names that this fit lacks")
    cli("pool", "fit.h5", "other.h5", "--out", "fit.h5", fails="--force")
    cli("pool", "fit.h5", "missing.h5", "--out", "new.h5", fails="missing.h5")
    with pytest.raises(tc.InputError, match="pooled_seeds"):
        make_small_fit(out="pooled.h5", chains=4, sweeps=120)
    assert {path: path.read_bytes() for path in Path().iterdir()} == files
