"""Effects of covariates on topic proportions, pooled over draws. See "Method" in docs/effects.md."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.special import fdtrc, stdtrit
from scipy.stats import false_discovery_control

from topicchains.analysis.regression import ClusteredRegression
from topicchains.sparse import divide_by_row_sums

# Below this ratio of expected clustered variance to true variance, a contrast rests on about one cluster.
MIN_RETAINED_VARIANCE = 0.05
# Topics are not corrected in a direction in which their words have a lower squared canonical correlation.
MIN_SEPARATION = 0.05
_MIN_VARIANCE = 1e-20  # of a proportion; anything less is rounding error


def correct_proportions(proportions: np.ndarray, documents: csr_array, topics: csr_array) -> np.ndarray:
    """Return estimates of topic proportions that are unbiased, given the topics' word distributions.

    Give each token to the topics by its word alone. The result's expectation is the document's true
    proportions times a confusion matrix, whatever the prior, so inverting that matrix removes the bias.

    Parameters
    ----------
    proportions : ndarray of shape (n_documents, n_topics)
        Posterior means. They are kept in the directions in which the confusion matrix is nearly singular.
    documents : csr_array of shape (n_documents, n_words)
        Word counts.
    topics : csr_array of shape (n_topics, n_words)
        Word counts.

    Returns
    -------
    ndarray of shape (n_documents, n_topics)
        Rows sum to 1, and entries may be negative.
    """
    word_topics = divide_by_row_sums(csr_array(topics.T))
    roots = np.sqrt(topics.sum(axis=1)).clip(1e-9)
    symmetric = (topics @ word_topics).toarray() / np.outer(roots, roots)
    values, vectors = np.linalg.eigh(symmetric)
    vectors, values = vectors[:, values > MIN_SEPARATION], values[values > MIN_SEPARATION]
    observed = (divide_by_row_sums(documents) @ word_topics).toarray()
    # In the scaled eigenbasis, the confusion matrix is diag(values).
    residuals = (observed / roots) @ vectors / values - (proportions / roots) @ vectors
    return proportions + residuals @ vectors.T * roots


class _Uncertainty(NamedTuple):
    """For each topic, the uncertainty of some contrasts that were recombined as in `Reference`."""

    contrasts: np.ndarray  # (n_contrasts, n_coefficients)
    covariances: np.ndarray  # (n_topics, n_contrasts, n_contrasts); NaN where there is no estimate
    draw_covariances: np.ndarray  # the part that is due to draws and chains
    df: np.ndarray  # (n_topics,)


class TopicRegression:
    """The regression of every topic's proportion on one design, with its uncertainty.

    Parameters
    ----------
    regression : ClusteredRegression
    proportions : ndarray of shape (n_rows, n_topics)
        The outcome.
    deviations : iterable of ndarray of shape (n_rows, n_topics)
        Each draw's proportions minus the mean over draws. Not read if there is one draw.
    chains : ndarray of int, shape (n_draws,)
        The chain of each draw.
    """

    def __init__(
        self,
        regression: ClusteredRegression,
        proportions: np.ndarray,
        deviations: Iterable[np.ndarray],
        chains: np.ndarray,
    ) -> None:
        self.regression, self._chains = regression, chains
        self._coefficients = regression.solve(proportions)
        self._covariances = regression.compute_covariances(proportions)
        self._correlation = regression.estimate_correlation(proportions)
        self._draws = np.zeros((len(chains), *self._coefficients.shape))
        # The covariance of the draws that is independent between clusters. Sampling error includes it.
        self._independent_covariances = np.zeros_like(self._covariances)
        for index, deviation in enumerate(deviations if len(chains) > 1 else ()):
            self._draws[index] = regression.solve(deviation)
            self._independent_covariances += regression.compute_covariances(deviation) / (len(chains) - 1)

    def estimate_contrast(self, weights: np.ndarray, probability: float) -> dict[str, np.ndarray]:
        """Estimate the sum of the coefficients times `weights`, which has shape (n_coefficients,).

        Returns
        -------
        dict of str to ndarray of shape (n_topics,)
            `estimate`, `std_error`, `df`, the interval from `low` to `high`, `p_value` and `q_value`.
        """
        [contrast] = self.regression.convert_contrasts(weights[None])
        estimates, uncertainty = self._coefficients @ contrast, self._compute_uncertainty(contrast[None])
        scale = contrast @ contrast / max(np.sum(uncertainty.contrasts**2), 1e-300)
        errors = np.sqrt(scale * uncertainty.covariances[:, 0, 0])
        variances = contrast @ self._covariances @ contrast + scale * uncertainty.draw_covariances[:, 0, 0]
        margins = stdtrit(uncertainty.df, (1 + probability) / 2) * errors
        p_values = fdtrc(1, uncertainty.df, (estimates / errors) ** 2)
        return {
            "estimate": estimates,
            "std_error": np.sqrt(np.where(np.isnan(errors), np.nan, variances.clip(0))),
            "df": uncertainty.df,
            "low": estimates - margins,
            "high": estimates + margins,
            "p_value": p_values,
            "q_value": compute_q_values(p_values),
        }

    def test_contrasts(self, weights: np.ndarray) -> dict[str, np.ndarray]:
        """Test that all of the contrasts `weights`, of shape (n_contrasts, n_coefficients), are zero.

        Returns
        -------
        dict of str to ndarray of shape (n_topics,)
            `f_value`, its degrees of freedom `df_term` and `df`, `p_value` and `q_value`.
        """
        count, uncertainty = (
            len(weights),
            self._compute_uncertainty(self.regression.convert_contrasts(weights)),
        )
        estimates = self._coefficients @ uncertainty.contrasts.T
        precisions = np.linalg.pinv(np.nan_to_num(uncertainty.covariances), hermitian=True)
        # Hotelling's T-squared distribution.
        df = np.where(uncertainty.df > count - 1, uncertainty.df - count + 1, np.nan)
        f_values = np.einsum("ks,kst,kt->k", estimates, precisions, estimates) * df / uncertainty.df / count
        p_values = fdtrc(count, df, f_values)
        tests = {"f_value": f_values, "df_term": np.full(len(df), count), "df": df, "p_value": p_values}
        return tests | {"q_value": compute_q_values(p_values)}

    def _compute_uncertainty(self, contrasts: np.ndarray) -> _Uncertainty:
        """Add sampling error and the variance between draws, with Satterthwaite's degrees of freedom."""
        reference = self.regression.compute_reference(contrasts, self._correlation)
        unbiased = reference.unbiased_contrasts
        sampling = reference.scale * unbiased @ self._covariances @ unbiased.T
        between, between_df = self._compute_draw_covariances(reference.contrasts)
        values, vectors = np.linalg.eigh(between - unbiased @ self._independent_covariances @ unbiased.T)
        values = values.clip(0) * (1 + 1 / (between_df[:, None] + 1))  # Rubin's factor for finite draws
        excess = vectors * values[:, None] @ vectors.transpose(0, 2, 1)
        # A covariate may determine a topic exactly. Only a topic that is also constant has no test.
        floor = _MIN_VARIANCE * np.sum(unbiased**2)
        sampling += floor * np.eye(len(contrasts))
        totals = np.trace(sampling + excess, axis1=1, axis2=2)
        squares = np.sum((self._coefficients @ reference.contrasts.T) ** 2, axis=1)
        is_estimable = totals + squares > 2 * len(contrasts) * floor
        is_estimable &= reference.retained_variance >= MIN_RETAINED_VARIANCE
        fractions = values.sum(axis=1) / np.where(is_estimable, totals, np.nan)
        df = 1 / ((1 - fractions) ** 2 / reference.df + fractions**2 / between_df)
        covariances = np.where(is_estimable[:, None, None], sampling + excess, np.nan)
        return _Uncertainty(reference.contrasts, covariances, excess, df)

    def _compute_draw_covariances(self, contrasts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the covariance over draws, and its degrees of freedom: few if only the chains differ."""
        draws = self._draws @ contrasts.T
        chain_means = np.array([draws[self._chains == chain].mean(axis=0) for chain in self._chains])
        chain_count = len(set(self._chains))
        between, within = (np.sum(part**2, axis=(0, 2)) for part in (chain_means, draws - chain_means))
        variances = between**2 / max(chain_count - 1, 1) + within**2 / max(len(draws) - chain_count, 1)
        df = ((between + within) ** 2 / variances.clip(1e-300)).clip(1)
        return np.einsum("dks,dkt->kst", draws, draws) / max(len(draws) - 1, 1), df


def compute_q_values(p_values: np.ndarray) -> np.ndarray:
    """Return Benjamini and Hochberg's adjusted `p_values`. NaN is not counted as a test, and stays NaN."""
    q_values, is_tested = p_values.copy(), ~np.isnan(p_values)
    q_values[is_tested] = false_discovery_control(p_values[is_tested])
    return q_values
