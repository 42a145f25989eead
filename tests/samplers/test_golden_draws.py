"""A change of draws, or of a stored array's name or dtype, fails here until SAMPLER_VERSION declares it."""

import json
from dataclasses import replace

import numpy as np
import pytest
from samplers.golden import CASES, GOLDEN_PATH, MODELS, make_golden_corpus, summarize_chain

from topicchains.models import specs
from topicchains.models.registry import start_chain
from topicchains.models.version import SAMPLER_VERSION


def find_differences(name, model, layout):
    """Return the keys whose summaries differ from the golden case `name`."""
    expected = json.loads(GOLDEN_PATH.read_text())[str(SAMPLER_VERSION)][name]
    actual = summarize_chain(model, layout)
    for summary in expected.values():
        if isinstance(summary[1], float):
            summary[1] = pytest.approx(summary[1], rel=1e-7)
    return [key for key in expected | actual if actual.get(key) != expected.get(key)]


@pytest.mark.parametrize("name", CASES)
def test_draws_match_the_sampler_version(name):
    assert not find_differences(name, *CASES[name]), "draws changed: see tests/samplers/golden.py"


@pytest.mark.parametrize("change", [{"table_moves_every": 3}, {"split_merges": 4}, {"alpha": 2.01}], ids=str)
def test_changed_draws_are_detected(change):
    assert "assignments" in find_differences(
        "chdp fixed, dense", replace(MODELS["chdp fixed"], **change), "dense"
    )


def test_every_model_has_golden_draws():
    assert {model.name for model in MODELS.values()} == set(specs.MODELS)


def test_estimate_keeps_its_stored_keys():
    chain = start_chain(MODELS["lda fixed"], make_golden_corpus(), np.random.SeedSequence(0))
    assert " ".join(chain.compute_estimate().to_arrays()) == (
        "assignments smoothing concentration base n_documents base_weights "
        "link_offsets link_groups link_weights group_offsets group_topics group_counts"
    )
