"""Expansion of a block under `fits` into the Cartesian product of its lists."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import fields
from itertools import product
from math import prod
from typing import Any, NamedTuple

from topicchains.errors import InputError
from topicchains.models.specs import MODELS, Model, make_model
from topicchains.sampling.options import SAMPLING_OPTION_NAMES, SamplingOptions
from topicchains.study.config import Study, as_list, check_keys
from topicchains.study.variants import PREPROCESSING_KEYS, make_corpus_variant

MAX_FITS = 100_000
SAMPLING_KEYS = (*SAMPLING_OPTION_NAMES, "ranks", "consensus_topics")
_FLOAT_OPTIONS = {option.name for option in fields(SamplingOptions) if option.metadata["kind"] is float}


class GridPoint(NamedTuple):
    """The settings of one fit. `values` has the keys that the YAML file sets."""

    corpus_name: str
    model: Model
    options: SamplingOptions
    values: dict[str, Any]
    corpus_settings: dict[str, Any]


def expand_grid(study: Study, group: str, block: dict[str, Any]) -> Iterator[GridPoint]:
    """Yield each combination of a block's values. A parameter applies only to the models that have it."""
    location = f"fits.{group}"
    check_keys(study.sampling, SAMPLING_KEYS, "sampling")
    defaults = {"corpus": list(study.corpora), "model": "hdp"} | study.sampling
    axes = {key: as_list(values) for key, values in (defaults | block).items()}
    if empty := [key for key, values in axes.items() if not values]:
        raise InputError(f"{location}.{empty[0]} is an empty list")
    if (count := prod(map(len, axes.values()))) > MAX_FITS:
        raise InputError(f"{location} expands to {count:,} fits; the limit is {MAX_FITS:,}")
    for key, known in (("corpus", study.corpora), ("model", MODELS)):
        if unknown := [name for name in axes[key] if str(name) not in known]:
            raise InputError(f"{location}: there is no {key} {unknown[0]!r}; choose from {', '.join(known)}")
    parameters = {name: _list_parameters(MODELS[name]) for name in axes["model"]}
    known_keys = ["corpus", "model", *SAMPLING_KEYS, *(key for keys in parameters.values() for key in keys)]
    check_keys(block, dict.fromkeys([*known_keys, *PREPROCESSING_KEYS]), location)

    for combination in product(*axes.values()):
        settings = dict(zip(axes, combination, strict=True))
        values = {key: value for key, value in settings.items() if value is not None}
        overrides = {key: value for key, value in settings.items() if key in PREPROCESSING_KEYS}
        try:
            model = make_model(
                values["model"], **{key: values.get(key) for key in parameters[values["model"]]}
            )
            _validate_consensus_topics(values.get("consensus_topics", "auto"))
            corpus_name, corpus_settings = make_corpus_variant(study, str(values["corpus"]), overrides)
            yield GridPoint(corpus_name, model, _parse_sampling_options(values), values, corpus_settings)
        except InputError as error:
            raise InputError(f"{location}: {error}") from None


def _list_parameters(model: type[Model]) -> list[str]:
    """Models whose documents are linked inherit the field `passage_tokens`, and cannot use it."""
    is_linked = model.clustered or model.authored
    return [field.name for field in fields(model) if not (is_linked and field.name == "passage_tokens")]


def _validate_consensus_topics(value: Any) -> None:
    if value == "auto":
        return
    from topicchains.analysis.consensus_topics import MAX_FACTORIZED_TOPICS  # imports SciPy

    if type(value) is not int or not 1 <= value <= MAX_FACTORIZED_TOPICS:
        raise InputError(
            f"consensus_topics must be auto or an integer from 1 to {MAX_FACTORIZED_TOPICS}, not {value!r}"
        )


def _parse_sampling_options(values: dict[str, Any]) -> SamplingOptions:
    options = {key: values[key] for key in SAMPLING_OPTION_NAMES if key in values}
    for key in _FLOAT_OPTIONS & options.keys():
        with suppress(ValueError):  # YAML 1.1 reads 1e-1 as a string
            options[key] = float(options[key]) if isinstance(options[key], str) else options[key]
    if (ranks := values.get("ranks")) is not None:
        if type(ranks) is not int or ranks < 1:
            raise InputError(f"ranks must be a positive integer, not {ranks!r}")
        options["cores"] = ranks  # both keys set the number of processes of one fit
    return SamplingOptions.from_mapping(options)
