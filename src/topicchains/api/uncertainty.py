"""Topic counts draw by draw, and intervals for the topic proportions of documents and authors."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.sparse import csr_array

from topicchains.analysis.consensus_topics import ConsensusTopics, make_group_indicator
from topicchains.analysis.intervals import compute_proportion_interval, validate_probability
from topicchains.analysis.topic_set import sum_passages
from topicchains.corpus.corpus import Corpus
from topicchains.models.estimate import Estimate
from topicchains.models.specs import AuthorTopic, ClusteredHDP, DPMixture
from topicchains.store.fit_file import FitFile

# In these models a document has no proportions of its own: it has its cluster's, authors' or corpus's.
SHARED_PROPORTION_MODELS = (AuthorTopic.name, ClusteredHDP.name, DPMixture.name)


def iter_document_counts(
    file: FitFile, corpus: Corpus, consensus: ConsensusTopics, groups: list[list[int]]
) -> Iterator[csr_array]:
    """Yield tokens by document and shown topic for each pooled state. `consensus` is the stored one.

    The states are shifted by a common amount, so that their mean is the stored counts.
    """
    from topicchains.analysis.pooling import iter_passage_counts  # imports numba
    from topicchains.sampling.consensus import read_pooling_inputs

    inputs = read_pooling_inputs(file.metadata, corpus, file.read_chain_arrays)
    mean = sum(iter_passage_counts(*inputs, consensus)) / len(consensus.state_chains)
    shift, indicator = consensus.passage_counts - mean, make_group_indicator(groups, consensus.n_topics)
    for counts in iter_passage_counts(*inputs, consensus):
        yield sum_passages(counts + shift, corpus, file.metadata.passage_tokens) @ indicator


def count_effective_tokens(estimate: Estimate) -> np.ndarray:
    """Return Kish's effective number of the tokens behind each document's proportions; (n_documents,)."""
    group_tokens = np.diff(np.append(0, np.cumsum(estimate.group_counts))[estimate.group_offsets])
    shape = len(estimate.base_weights), len(group_tokens)
    links = csr_array((estimate.link_weights, estimate.link_groups, estimate.link_offsets), shape)
    links = links[: int(estimate.n_documents)].astype(np.float64)
    return (links @ group_tokens) ** 2 / (links.power(2) @ group_tokens).clip(1e-300)


def summarize_proportions(
    mean: np.ndarray, draws: Iterable[np.ndarray], totals: np.ndarray, probability: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return an interval around `mean` (n_rows, n_topics), from `draws` and each row's Dirichlet `totals`."""
    validate_probability(probability)
    count, sums, squares = 0, np.zeros_like(mean), np.zeros_like(mean)
    for draw in draws:
        count, sums, squares = count + 1, sums + draw, squares + draw**2
    variance = (squares - sums**2 / count).clip(0) / max(count - 1, 1)
    return compute_proportion_interval(mean, variance, totals, probability)
