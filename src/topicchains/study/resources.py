"""Estimates of a step's time, memory and disk space. They set requests and rank counts, never a result."""

from dataclasses import dataclass
from functools import lru_cache
from math import ceil
from pathlib import Path

from topicchains.study.plan import Plan, PlannedCorpus, PlannedPool

STARTUP_SECONDS = 2
MIN_SECONDS_PER_RANK = 8  # of sampling, to outweigh the start-up of another rank
POOLING_SECONDS_PER_TOKEN = 5e-6  # of each chain
TOKENS_PER_SHORT_DOCUMENT = 30
BYTES_PER_TOKEN, TOKENS_PER_PLAY, COMPRESSION_RATIO = 10, 7_500, 3
PLAY_COUNTS = {"shakespeare:tragedies": 10, "shakespeare:all": 38}


@dataclass(frozen=True)
class Cost:
    """The estimated needs of one step."""

    chains: int
    chain_seconds: float
    rank_mb: int
    disk_mb: float = 0
    requested_ranks: int | None = None

    @property
    def core_seconds(self) -> float:
        """The CPU time of all chains."""
        return self.estimate_seconds(1)

    def choose_rank_count(self, max_ranks: int) -> int:
        """Return the rank count, at most `max_ranks`, that gives each `MIN_SECONDS_PER_RANK` of sampling.

        A rank that would not reduce the largest number of chains per rank is left out.
        """
        useful = self.requested_ranks or int(self.chains * self.chain_seconds / MIN_SECONDS_PER_RANK)
        ranks = max(1, min(useful, max_ranks, self.chains))
        return ranks if self.requested_ranks else ceil(self.chains / ceil(self.chains / ranks))

    def estimate_seconds(self, ranks: int) -> float:
        """Return the wall-clock time on this many ranks."""
        return ceil(self.chains / ranks) * self.chain_seconds + STARTUP_SECONDS

    def get_requested_minutes(self, ranks: int, attempt: int = 1) -> int:
        """Return twice the estimate plus time to compile, doubled on each retry."""
        return ceil(5 + 2 * self.estimate_seconds(ranks) / 60) << (attempt - 1)

    def get_requested_mb(self, attempt: int = 1) -> int:
        """Return the memory per rank, multiplied by 1.5 on each retry."""
        return ceil(self.rank_mb * 1.5 ** (attempt - 1))


def estimate_token_count(sources: list[str], input_bytes: int) -> int:
    """Return the approximate token count of an input that has not been read."""
    plays = sum(PLAY_COUNTS.get(source, 1) for source in sources if source.startswith("shakespeare:"))
    ratio = COMPRESSION_RATIO if any(source.endswith((".gz", ".xlsx")) for source in sources) else 1
    return plays * TOKENS_PER_PLAY + input_bytes * ratio // BYTES_PER_TOKEN


@lru_cache(maxsize=1024)
def _read_token_count(path: Path) -> int:
    from topicchains.store.corpus_file import read_corpus_sizes

    return read_corpus_sizes(path)["tokens"]


def _get_token_count(plan: Plan, corpus: PlannedCorpus) -> int:
    return (
        _read_token_count(plan.directory / corpus.path)
        if plan.has_file(corpus.path)
        else corpus.estimated_token_count
    )


def _estimate_pooling_cost(plan: Plan, pool: PlannedPool) -> Cost:
    """One process holds the members' files, the pooled file, every last state and the dense factors."""
    from topicchains.analysis.consensus_topics import MAX_FACTORIZED_TOPICS, estimate_pooling_bytes

    fit = plan.fits[pool.fit_names[0]]
    tokens, chains = (
        _get_token_count(plan, plan.corpora[fit.corpus_name]),
        fit.options.chains * len(pool.fit_names),
    )
    topic_count = pool.topic_count or min(fit.parameters.get("topics", 60), MAX_FACTORIZED_TOPICS)
    row_count = tokens // TOKENS_PER_SHORT_DOCUMENT + int(30 * tokens**0.5)  # the vocabulary, by Heaps' law
    file_bytes = tokens * (4 + 8 * chains)
    seconds = 10 + tokens * chains * POOLING_SECONDS_PER_TOKEN * max(1, topic_count / 30)
    memory_bytes = estimate_pooling_bytes(tokens, row_count, chains, topic_count) + 3 * file_bytes
    return Cost(1, seconds, ceil(1000 + memory_bytes / 1e6), disk_mb=0.2 + file_bytes / 1e6)


def estimate_cost(plan: Plan, step: str) -> Cost:
    """Return the cost of the fit or pooled fit `step`, or else of preparing corpora or writing a result."""
    if pool := plan.pools.get(step):
        return _estimate_pooling_cost(plan, pool)
    if not (fit := plan.fits.get(step)):
        tokens = sum(_get_token_count(plan, corpus) for corpus in plan.corpora.values())
        pool_mb = max((_estimate_pooling_cost(plan, pool).rank_mb for pool in plan.pools.values()), default=0)
        return Cost(1, 10 + tokens / 2e5 + len(plan.fits), max(ceil(1000 + tokens / 1e4), pool_mb))
    tokens, schedule = _get_token_count(plan, plan.corpora[fit.corpus_name]), fit.options.get_schedules()[-1]
    # The fit and its checkpoints each store every chain's last state and traces.
    stored_bytes = 2 * (3 * tokens + 50 * schedule.sweeps / schedule.thin)
    return Cost(
        chains=schedule.chains,
        chain_seconds=schedule.sweeps * fit.model.estimate_sweep_seconds(tokens),
        rank_mb=ceil(
            700 + (fit.model.estimate_chain_bytes(tokens) + tokens * (25 + 12 * schedule.chains)) / 1e6
        ),
        disk_mb=0.2 + (4 * tokens + schedule.chains * stored_bytes) / 1e6,
        requested_ranks=fit.options.cores,
    )


def format_cost_estimate(plan: Plan) -> str:
    """Return one line on the fits that remain, with their core-hours and disk space."""
    costs = [estimate_cost(plan, fit.name) for fit in plan.find_missing_fits()]
    steps = costs + [_estimate_pooling_cost(plan, pool) for pool in plan.find_missing_pools()]
    hours, disk_mb = sum(cost.core_seconds for cost in steps) / 3600, sum(cost.disk_mb for cost in steps)
    totals = f", about {max(hours, 0.01):,.2f} core-hours and {ceil(disk_mb):,} MB" if steps else ""
    return f"{plan.name}: {len(costs):,} of {len(plan.fits):,} fits to run{totals}"
