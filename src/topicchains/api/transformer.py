"""A scikit-learn transformer from documents to their topic proportions."""

import os
from dataclasses import replace
from typing import Any, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from topicchains.api import entry
from topicchains.api.defaults import INFER_SWEEPS
from topicchains.corpus.corpus import Corpus
from topicchains.errors import InputError
from topicchains.models.priors import Hyperparameter
from topicchains.models.specs import HDP, LDA, Model, make_model
from topicchains.sampling.options import SamplingOptions


class TopicTransformer(TransformerMixin, BaseEstimator):
    """Fit a topic model, and transform documents to their topic proportions.

    Training documents are transformed by fold-in, as new ones are, so that later steps of a pipeline see
    one kind of feature.

    Parameters
    ----------
    model : str or Model, optional
        A name such as "lda", or a model such as `HDP(gamma=5)`. The default is LDA if `topics` is given,
        and otherwise HDP.
    topics : int, optional
        Number of topics, and so of features, for LDA.
    alpha, gamma, smoothing : float or Gamma, optional
        Override the model's hyperparameters, so that a grid can search them.
    preparation : dict, optional
        Options of `Corpus.read`, such as `{"min_documents": 2}`.
    chains, sweeps, seed, cores : int, default 1, 1000, 1, 1
        As for `fit`; `cores=None` uses all available cores.
    infer_sweeps : int, default 100
        The `sweeps` of `Fit.infer`.

    Attributes
    ----------
    fit_ : Fit
    n_features_in_ : int
        Columns of the training matrix; absent after fitting texts or token lists.
    """

    def __init__(
        self,
        model: str | Model | None = None,
        *,
        topics: int | None = None,
        alpha: Hyperparameter | None = None,
        gamma: Hyperparameter | None = None,
        smoothing: Hyperparameter | None = None,
        preparation: dict[str, Any] | None = None,
        chains: int = 1,
        sweeps: int = SamplingOptions.sweeps,
        infer_sweeps: int = INFER_SWEEPS,
        seed: int = SamplingOptions.seed,
        cores: int | None = 1,
    ) -> None:
        self.model = model
        self.topics, self.alpha, self.gamma, self.smoothing = topics, alpha, gamma, smoothing
        self.preparation = preparation
        self.chains, self.sweeps, self.infer_sweeps = chains, sweeps, infer_sweeps
        self.seed, self.cores = seed, cores

    def fit(self, X: Any, y: Any = None) -> Self:
        """Sample the topic model.

        Parameters
        ----------
        X : array-like of shape (n_documents,) or (n_documents, n_words)
            Texts, token lists, or a dense or sparse matrix of word counts.
        y : ignored

        Returns
        -------
        self
        """
        model, (documents, columns) = self._make_model(), _parse_input(X)
        self._is_matrix, options = hasattr(documents, "shape"), dict(self.preparation or {})
        if self._is_matrix:
            options.setdefault("vocabulary", columns)
        self._vocabulary, self._columns = options.get("vocabulary"), columns
        corpus = Corpus.read(documents if self._is_matrix else iter(documents), **options)
        sampling_options = {name: getattr(self, name) for name in ("chains", "sweeps", "seed", "cores")}
        self.fit_ = entry.fit(
            replace(corpus, texts=None), model, mpi=False, progress=False, **sampling_options
        )
        self.__dict__.pop("n_features_in_", None)
        if self._is_matrix:
            self.n_features_in_ = documents.shape[1]
        return self

    def transform(self, X: Any) -> np.ndarray:
        """Infer topic proportions.

        Parameters
        ----------
        X : array-like of shape (n_documents,) or (n_documents, n_words)
            The same kind of input as `fit` received.

        Returns
        -------
        ndarray of shape (n_documents, n_topics)
            Rows sum to 1.
        """
        check_is_fitted(self, "fit_")
        documents, columns = _parse_input(X)
        if hasattr(documents, "shape") != self._is_matrix:
            kind = "a count matrix" if self._is_matrix else "texts or token lists"
            raise InputError(f"this transformer was fitted on {kind}, and needs the same now")
        if self._is_matrix and documents.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {documents.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input"
            )
        if columns and self._columns and columns != self._columns:
            raise InputError("the columns of X are not those of the fit, in the same order")
        options: dict[str, Any] = {"vocabulary": self._vocabulary} if self._is_matrix else {}
        options |= {"sweeps": self.infer_sweeps, "seed": self.seed, "cores": self.cores}
        return self.fit_.infer(documents, progress=False, **options).doc_topic

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the feature names: `topic_3`, or `topic_3_Sport` once `fit_` has a name for the topic.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str, shape (n_topics,)
        """
        check_is_fitted(self, "fit_")
        labels = map(self.fit_.topic_label, range(self.fit_.n_topics))
        return np.array([f"topic_{label.replace(' ', '_')}" for label in labels], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _make_model(self) -> Model:
        overrides = {name: getattr(self, name) for name in ("topics", "alpha", "gamma", "smoothing")}
        overrides = {name: value for name, value in overrides.items() if value is not None}
        if isinstance(self.model, Model):
            return make_model(self.model.name, **self.model.settings() | overrides)
        return make_model(self.model or (LDA if "topics" in overrides else HDP).name, **overrides)


def _parse_input(X: Any) -> tuple[Any, list[str] | None]:
    """Return a count matrix and its column names, if any; or a list of texts or token lists, and None."""
    if isinstance(X, str | bytes | os.PathLike) or not hasattr(X, "__iter__"):
        raise InputError(f"X must be texts, token lists or a count matrix, not {X!r:.40}")
    if issparse(X):
        return X, None
    if getattr(X, "ndim", 1) == 2:
        values = np.asarray(X)
        if values.dtype.kind in "biuf":
            return values, [str(name) for name in X.columns] if hasattr(X, "columns") else None
        if values.shape[1] != 1:
            raise InputError(
                f"X has {values.shape[1]} columns that are not all counts; pass one column of text"
            )
        X = values[:, 0]
    documents = list(X)
    first = documents[0] if documents else None
    if isinstance(first, list | tuple | np.ndarray) and len(first) and np.asarray(first).dtype.kind in "biuf":
        if len({len(row) for row in documents}) > 1:
            raise InputError("X has rows of numbers of unequal length; tokens must be strings")
        return _parse_input(np.asarray(documents))
    return documents, None
