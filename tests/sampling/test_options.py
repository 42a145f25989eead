import inspect
from dataclasses import asdict

import pytest

import topicchains as tc
from topicchains.cli.fit import command
from topicchains.sampling.options import SAMPLING_OPTION_NAMES, SamplingOptions


def test_api_defaults_equal_schema_defaults():
    parameters = inspect.signature(tc.fit).parameters
    assert {name: parameters[name].default for name in SAMPLING_OPTION_NAMES} == asdict(SamplingOptions())


@pytest.mark.parametrize(
    "values", [{}, {"warmup": 0, "seed": 0, "heldout": 1 / 3}, {"until_converged": True, "max_seconds": 0}]
)
def test_flags_round_trip(values):
    options = SamplingOptions.from_mapping(values)
    parsed = command.make_context("fit", ["texts.csv", *options.to_flags()]).params
    assert SamplingOptions(**{name: parsed[name] for name in SAMPLING_OPTION_NAMES}) == options


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"sweep": 10}, "did you mean sweeps"),
        ({"heldout": 0.95}, "heldout must be a number from 0 to 0.9"),
        ({"chains": True}, "chains must be a whole number"),
        ({"until_converged": "no"}, "must be true or false"),
        ({"checkpoint_seconds": float("nan")}, "checkpoint_seconds must be"),
        ({"sweeps": 10, "warmup": 10}, "less than sweeps"),
        ({"max_sweeps": 5000}, "until_converged, which is off"),
    ],
)
def test_invalid_options_are_refused(values, cause):
    with pytest.raises(tc.InputError, match=cause):
        SamplingOptions.from_mapping(values)
