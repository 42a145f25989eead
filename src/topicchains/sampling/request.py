"""The arguments of one fit."""

from dataclasses import dataclass
from pathlib import Path

from topicchains.corpus.corpus import Corpus
from topicchains.models.specs import Model
from topicchains.sampling.options import SamplingOptions


@dataclass(frozen=True)
class FitRequest:
    """The arguments of one fit; `tc.fit` documents most of them."""

    corpus: Corpus
    model: Model
    options: SamplingOptions
    output_path: Path | None  # with None, the fit is held in memory and cannot be resumed
    force: bool = False
    texts: bool = True
    keep_columns: tuple[str, ...] = ()
    progress: bool = True
    checkpoint_directory: Path | None = None  # if given, the last checkpoints are kept
    prepared_path: Path | None = None  # the prepared corpus, in which the texts stay
    is_model_default: bool = False  # no model was named, so `choose_default_model` may adapt it
