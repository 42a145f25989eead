"""Agreement between document clusters and known labels."""

from collections.abc import Sequence

import numpy as np

CLUSTERING_SCORE_NAMES = ("rand_index", "pairwise_f1", "ari", "ami")


def compute_clustering_scores(labels: Sequence[str] | np.ndarray, clusters: np.ndarray) -> dict[str, float]:
    """Score a clustering against known labels.

    Parameters
    ----------
    labels : array-like of shape (n_documents,)
    clusters : ndarray of shape (n_documents,)

    Returns
    -------
    dict of str to float
        The Rand index, pairwise F1, adjusted Rand index and adjusted mutual information, under the keys
        `CLUSTERING_SCORE_NAMES`.
    """
    from sklearn import metrics

    label_indices = np.unique(labels, return_inverse=True)[1]
    (true_negatives, false_positives), (false_negatives, true_positives) = metrics.pair_confusion_matrix(
        label_indices, clusters
    ).tolist()
    errors = false_positives + false_negatives
    if not errors:
        return dict.fromkeys(CLUSTERING_SCORE_NAMES, 1.0)
    # The AMI of singletons is 0, since every permutation scores the same; scikit-learn computes it slowly.
    all_singletons = not true_positives + false_positives
    return {
        "rand_index": (true_positives + true_negatives) / (true_positives + true_negatives + errors),
        "pairwise_f1": 2 * true_positives / (2 * true_positives + errors),
        "ari": metrics.adjusted_rand_score(label_indices, clusters),
        "ami": 0.0 if all_singletons else metrics.adjusted_mutual_info_score(label_indices, clusters),
    }


def make_trivial_clusterings(n_documents: int) -> dict[str, np.ndarray]:
    """Return the baselines that ignore the text, by display name, each of shape (n_documents,)."""
    return {"Every document alone": np.arange(n_documents), "One cluster": np.zeros(n_documents, int)}
