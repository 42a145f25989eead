"""The harmonic-mean log perplexity that Schaefer reports."""

import numpy as np


def compute_harmonic_log_perplexity(log_likelihood: np.ndarray, n_tokens: int) -> np.ndarray:
    """Compute minus the log of the harmonic mean of p(words | topic assignments), per token.

    It scores the training tokens and is dominated by the worst draw: compare models on held-out tokens.

    Parameters
    ----------
    log_likelihood : ndarray of shape (..., n_draws)
    n_tokens : int

    Returns
    -------
    ndarray of shape (...)
    """
    n_draws = log_likelihood.shape[-1]
    return (np.logaddexp.reduce(-log_likelihood, axis=-1) - np.log(n_draws)) / n_tokens
