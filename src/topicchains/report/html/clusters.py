"""The consensus clusters of documents, and what the chains can show about them."""

from collections import Counter
from collections.abc import Callable
from itertools import combinations
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.diagnostics import Convergence
from topicchains.analysis.groups import sum_by_group
from topicchains.api.diagnostics import Verdict
from topicchains.api.fit import Fit
from topicchains.api.summary import NO_CLUSTER_STRUCTURE
from topicchains.formatting import pluralize
from topicchains.report.html.columns import truncate_name
from topicchains.report.html.sparse import find_top_indices, iter_rows

MAX_CLUSTERS = 60
MAX_COMPARED_CHAINS = 8
MIN_CHAIN_AGREEMENT = 0.8  # adjusted Rand index


def describe_clusters(
    fit: Fit, counts: csr_array, make_link: Callable[[int], dict[str, Any]]
) -> list[dict[str, Any]]:
    """Return the largest clusters with their topics, labels and typical members, named by `make_link`."""
    consensus, labels, lengths = fit.consensus, fit.corpus.labels, np.diff(fit.corpus.offsets)
    clusters = []
    for number, (topics, tokens) in enumerate(
        iter_rows(sum_by_group(consensus.labels, counts)[:MAX_CLUSTERS])
    ):
        members = np.flatnonzero(consensus.labels == number)
        shares = tokens / tokens.sum()
        distinctive = find_top_indices(shares * np.log(shares / fit.topic_set.shares[topics]), 4)
        support = consensus.support[members]
        typical = members[np.lexsort((-lengths[members], -support.round(2)))[:5]]
        label_counts = Counter(labels[member] for member in members.tolist() if labels and labels[member])
        clusters.append(
            {
                "size": len(members),
                "support": round(float(support.mean()), 2),
                "topics": [
                    [int(topics[index]), round(shares[index], 6)]
                    for index in distinctive[find_top_indices(shares[distinctive], 4)]
                ],
                "documents": list(map(make_link, typical.tolist())),
                "labels": [[truncate_name(label), n] for label, n in label_counts.most_common(4)],
            }
        )
    return clusters


def describe_cluster_evidence(fit: Fit) -> Verdict:
    """Judge the clusters by agreement between chains. Draws of one chain agree even if it has not moved."""
    if not fit.has_cluster_structure:
        return NO_CLUSTER_STRUCTURE
    from sklearn.metrics import adjusted_rand_score

    draws, status = fit.draws("clusters"), fit.diagnostics.status
    source = f"{pluralize(draws.shape[1], 'draw')} per chain"
    caveat = "Support describes those draws, and is not a probability that the grouping is right."
    if status is Convergence.TOO_FEW_DRAWS:
        detail = f"They summarise {source}, which may still reflect the start. {caveat} Run more sweeps."
        return Verdict(False, "Too few draws to judge the clusters.", detail)
    if fit.n_chains == 1:
        detail = f"They summarise {pluralize(draws.shape[1], 'draw')}. {caveat} Run four chains."
        return Verdict(False, "One chain cannot show whether another seed gives these clusters.", detail)
    scores = [adjusted_rand_score(*pair) for pair in combinations(draws[:MAX_COMPARED_CHAINS, -1], 2)]
    span = " to ".join(dict.fromkeys(f"{score:.2f}" for score in (min(scores), max(scores))))
    detail = (
        f"Between two chains' last draws, the adjusted Rand index is {span} "
        f"(1 is identical, 0 is chance). The clusters below summarise {source}."
    )
    if not fit.model.settings()["initial_clusters"]:
        detail += " All chains start from groups of similar documents, so agreement is weak evidence."
    if min(scores) < MIN_CHAIN_AGREEMENT:
        return Verdict(
            False, "The chains differ on the clusters: read these as one grouping of many.", detail
        )
    if status not in (Convergence.CONVERGED, Convergence.NEARLY_CONVERGED):
        return Verdict(
            False, "The chains have similar clusters, but have not converged.", f"{detail} {caveat}"
        )
    return Verdict(True, "The chains have similar clusters.", detail)
