"""Model specifications: parameters, display name, citation, cost and corpus checks.

Imports nothing heavy, because the command line reads the parameters for its flags.
"""

# ruff: noqa: RUF009  (the calls in defaults return dataclass fields)
from __future__ import annotations

from dataclasses import asdict, dataclass, field, fields
from numbers import Integral
from typing import TYPE_CHECKING, Any, ClassVar

from topicchains.errors import InputError
from topicchains.models.priors import Gamma, Hyperparameter, parse_hyperparameter

if TYPE_CHECKING:
    from topicchains.corpus.corpus import Corpus

MAX_TOPICS = 100_000
MAX_TOKENS = 2**31 - 1
SNAPSHOT_BYTES_PER_TOKEN = 8  # the earlier states that a chain keeps for consensus topics
# The topic-word counts are dense up to MAX_DENSE_TOPICS topics. With more, rare words' counts are sparse if
# that is faster, or if dense counts would exceed MAX_DENSE_CELLS.
MAX_DENSE_TOPICS, MAX_DENSE_CELLS = 400, 2**24


def _hyperparameter_field(help: str, rate: float = 0.1) -> Any:
    return field(default=Gamma(1, rate), metadata={"help": help})


def _integer_field(help: str, default: int | None, minimum: int = 1, maximum: int = MAX_TOPICS) -> Any:
    return field(default=default, metadata={"help": help, "range": (minimum, maximum)})


def _passage_field() -> Any:
    help = (
        "Sample long documents as passages of about N tokens, and sum them back.  [lda, hdp; default: whole]"
    )
    return field(
        default=None, kw_only=True, metadata={"help": help, "range": (10, MAX_TOKENS), "optional": True}
    )


@dataclass(frozen=True, kw_only=True)
class Model:
    """The base class of model specifications.

    A hyperparameter given as a number is fixed. One that is omitted, or given a `Gamma` prior, is learned.

    Parameters
    ----------
    smoothing : float or Gamma, default Gamma(1, 1)
        The symmetric Dirichlet parameter of each topic's word distribution (lambda).
    """

    name: ClassVar[str]  # for `--model` and stored fits
    display_name: ClassVar[str]  # for tables and figures
    citation: ClassVar[str]  # a noun phrase for a methods section; `str.format` fills in parameters
    references: ClassVar[dict[str, str]]  # bibliography entries, by the key that `citation` uses
    sampler: ClassVar[str]  # the chain class, as "module.Class" in this package
    nanoseconds_per_token: ClassVar[float]  # in one sweep, with up to 125 topics
    bytes_per_token: ClassVar[int]  # a chain's peak, without the topic-word counts
    clustered: ClassVar[bool] = False
    authored: ClassVar[bool] = False
    shares_one_distribution: ClassVar[bool] = False  # all documents have the same topic proportions

    smoothing: Hyperparameter = _hyperparameter_field("Each word's prior count in a topic (lambda).", rate=1)

    def __post_init__(self) -> None:
        for parameter in fields(self):
            name, value = parameter.name, getattr(self, parameter.name)
            if value is None:
                value = parameter.default
            elif "range" in parameter.metadata:
                low, high = parameter.metadata["range"]
                if isinstance(value, bool) or not isinstance(value, Integral) or not low <= value <= high:
                    raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")
                value = int(value)
            else:
                value = parse_hyperparameter(name, value)
            object.__setattr__(self, name, value)
        if self.passage_length and not self.has_independent_documents:
            raise InputError(f"model {self.name} has no passage_tokens; use --passage-words to cut the input")

    @property
    def has_independent_documents(self) -> bool:
        """Whether no cluster, author or common distribution links the documents' topic proportions."""
        return not (self.clustered or self.authored or self.shares_one_distribution)

    @property
    def passage_length(self) -> int | None:
        """The `passage_tokens` of a model that has them."""
        return getattr(self, "passage_tokens", None)

    def settings(self) -> dict[str, Any]:
        """Return plain values from which `make_model(self.name, **settings)` recreates this model."""
        # An unused optional parameter is omitted, so that adding one changes no stored key.
        unused = {
            f.name for f in fields(self) if f.metadata.get("optional") and getattr(self, f.name) is None
        }
        return {name: value for name, value in asdict(self).items() if name not in unused}

    @property
    def priors(self) -> dict[str, Gamma]:
        """The priors of the learned hyperparameters, by name."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Gamma)}

    def format_citation(self) -> str:
        """Return the noun phrase that names and cites this model in a methods section."""
        return self.citation.format(**vars(self))

    def validate_corpus(self, corpus: Corpus) -> None:
        """Raise `InputError` if this model cannot be fitted to `corpus`."""
        if not corpus.n_tokens:
            raise InputError("the corpus has no tokens")
        if corpus.n_tokens > MAX_TOKENS:
            raise InputError(f"the corpus has {corpus.n_tokens:,} tokens, and the maximum is {MAX_TOKENS:,}")
        if self.authored and not len(corpus.authors):
            raise InputError(f"model {self.name} needs authors, and no document has one")

    def estimate_topic_count(self, token_count: int) -> int:
        """Return the approximate number of topics that a chain holds on a corpus of `token_count` tokens."""
        typical_count = min(int(4 * token_count**0.5), 6000) if "gamma" in self.priors else 100
        return getattr(self, "topics", max(typical_count, getattr(self, "initial_topics", None) or 0))

    def estimate_sweep_seconds(self, token_count: int) -> float:
        """Return the approximate duration of one sweep on one core."""
        topic_factor = max(1, self.estimate_topic_count(token_count) / 125) ** 0.5
        return token_count * self.nanoseconds_per_token * topic_factor / 1e9

    def estimate_chain_bytes(
        self, token_count: int, vocabulary_size: int | None = None, author_count: int = 0
    ) -> int:
        """Return the approximate peak memory of one running chain, without the corpus and the interpreter.

        Parameters
        ----------
        token_count : int
        vocabulary_size : int, optional
            By default, estimated from `token_count` by Heaps' law.
        author_count : int, default 0
            Named authors, plus one for each document without an author.
        """
        topic_count = self.estimate_topic_count(token_count)
        cell_count = topic_count * (vocabulary_size or min(token_count, int(30 * token_count**0.5)))
        if topic_count > MAX_DENSE_TOPICS:
            cell_count = min(cell_count, max(MAX_DENSE_CELLS, 4 * token_count))
        # A count has 16 bits unless a word occurs 2**16 times, which takes millions of tokens.
        count_bytes = cell_count * (2 if token_count < 2_000_000 else 4)
        return (
            (self.bytes_per_token + SNAPSHOT_BYTES_PER_TOKEN) * token_count + count_bytes + 256 * topic_count
        )


@dataclass(frozen=True)
class LDA(Model):
    """Latent Dirichlet allocation.

    Parameters
    ----------
    topics : int, default 50
    alpha : float or Gamma, default Gamma(1, 1)
        The Dirichlet parameter per topic of a document's topic proportions. A learned `alpha` is
        asymmetric, and its trace is the mean over topics.
    smoothing : float or Gamma, default Gamma(1, 1)
        The Dirichlet parameter per word of a topic's word distribution.
    passage_tokens : int, optional
        Give each run of about this many tokens of a document its own topic proportions. A document's
        proportions are the token-weighted mean of its passages'.
    """

    name = "lda"
    display_name = "LDA"
    citation = (
        "latent Dirichlet allocation (Blei et al. 2003; Griffiths and Steyvers 2004) with {topics} topics"
    )
    references: ClassVar[dict[str, str]] = {
        "Blei et al. 2003": "Blei, D. M., Ng, A. Y., and Jordan, M. I. (2003). Latent Dirichlet allocation. "
        "Journal of Machine Learning Research, 3, 993-1022.",
        "Griffiths and Steyvers 2004": "Griffiths, T. L., and Steyvers, M. (2004). Finding scientific "
        "topics. Proceedings of the National Academy of Sciences, 101(Supplement 1), 5228-5235. "
        "doi:10.1073/pnas.0307752101",
    }
    sampler = "lda.LDAChain"
    nanoseconds_per_token, bytes_per_token = 25, 20

    topics: int = _integer_field("Number of topics.", 50)
    alpha: Hyperparameter = _hyperparameter_field(
        "Concentration of topic proportions (per topic in LDA).", rate=1
    )
    passage_tokens: int | None = _passage_field()


@dataclass(frozen=True)
class AuthorTopic(LDA):
    """The Author-Topic model (Rosen-Zvi et al. 2004): LDA with topic proportions per author.

    Takes the parameters of `LDA`.
    """

    name = "author-topic"
    display_name = "Author-Topic"
    citation = "the author-topic model (Rosen-Zvi et al. 2004) with {topics} topics"
    references: ClassVar[dict[str, str]] = {
        "Rosen-Zvi et al. 2004": "Rosen-Zvi, M., Griffiths, T., Steyvers, M., and Smyth, P. (2004). The "
        "author-topic model for authors and documents. Proceedings of the 20th Conference on Uncertainty in "
        "Artificial Intelligence, 487-494."
    }
    sampler = "author_topic.AuthorTopicChain"
    nanoseconds_per_token, bytes_per_token = 60, 35
    authored = True

    def estimate_chain_bytes(
        self, token_count: int, vocabulary_size: int | None = None, author_count: int = 0
    ) -> int:
        """Add the dense author-topic counts to `Model.estimate_chain_bytes`."""
        return super().estimate_chain_bytes(token_count, vocabulary_size) + 4 * author_count * self.topics


@dataclass(frozen=True, kw_only=True)
class DPMixture(Model):
    """A Dirichlet process mixture of words: one set of topic proportions for the whole corpus.

    Parameters
    ----------
    alpha : float or Gamma, default Gamma(1, 0.1)
        The concentration of the Dirichlet process.
    initial_topics : int, default 50
    smoothing : float or Gamma, default Gamma(1, 1)
    """

    name = "dp"
    display_name = "DP mixture"
    citation = "a Dirichlet process mixture of words (Ferguson 1973)"
    references: ClassVar[dict[str, str]] = {
        "Ferguson 1973": "Ferguson, T. S. (1973). A Bayesian analysis of some nonparametric problems. "
        "The Annals of Statistics, 209-230."
    }
    sampler = "dp.DPChain"
    shares_one_distribution = True
    nanoseconds_per_token, bytes_per_token = 70, 15

    alpha: Hyperparameter = _hyperparameter_field("Concentration; larger values give more topics.")
    initial_topics: int = _integer_field("Topics in the random start.", 50)


@dataclass(frozen=True, kw_only=True)
class HDP(Model):
    """The hierarchical Dirichlet process (Teh et al. 2006).

    Parameters
    ----------
    alpha, gamma : float or Gamma, default Gamma(1, 0.1)
        The concentrations of a document's and of the corpus's Dirichlet process.
    initial_topics : int, optional
        By default 1.5 times the square root of the token count, up to 2,000; 50 if `gamma` is fixed.
    table_moves_every : int, default 30
        Sweeps between moves that resample the topic of whole tables; 0 for none.
    smoothing : float or Gamma, default Gamma(1, 1)
    passage_tokens : int, optional
        Give each run of about this many tokens of a document its own topic proportions. A document's
        proportions are the token-weighted mean of its passages'.
    """

    name = "hdp"
    display_name = "HDP"
    citation = "a hierarchical Dirichlet process topic model (Teh et al. 2006)"
    references: ClassVar[dict[str, str]] = {
        "Teh et al. 2006": "Teh, Y. W., Jordan, M. I., Beal, M. J., and Blei, D. M. (2006). Hierarchical "
        "Dirichlet processes. Journal of the American Statistical Association, 101(476), 1566-1581. "
        "doi:10.1198/016214506000000302"
    }
    sampler = "hdp.HDPChain"
    nanoseconds_per_token, bytes_per_token = 35, 25

    alpha: Hyperparameter = _hyperparameter_field("Concentration of a document's topic proportions.")
    gamma: Hyperparameter = _hyperparameter_field("Corpus concentration; larger values give more topics.")
    initial_topics: int | None = _integer_field(
        "Topics in the random start; by default set from the token count.", None
    )
    table_moves_every: int = _integer_field("Sweeps between whole-table topic moves; 0 for none.", 30, 0)
    passage_tokens: int | None = _passage_field()


@dataclass(frozen=True, kw_only=True)
class ClusteredHDP(HDP):
    """Schaefer's clustered HDP: the documents of a cluster share their topic proportions.

    Takes the parameters of `HDP` and these.

    Parameters
    ----------
    tau : float or Gamma, default Gamma(1, 0.1)
        The concentration of the Chinese restaurant process over clusters.
    initial_clusters : int, optional
        Start from a random partition of this size. By default, documents are grouped by their words.
    split_merges : int, default 1
        Split-merge proposals for clusters per sweep.
    """

    name = "chdp"
    display_name = "Clustered HDP"
    citation = "a clustered hierarchical Dirichlet process (Schaefer 2015; Teh et al. 2006)"
    references = HDP.references | {
        "Schaefer 2015": "Schaefer, K. H. (2015). Document clustering with nonparametric hierarchical topic "
        "modeling. Master's report, The University of Texas at Austin."
    }
    sampler = "clustered_hdp.ClusteredHDPChain"
    nanoseconds_per_token, bytes_per_token = 60, 50
    clustered = True

    tau: Hyperparameter = _hyperparameter_field("Cluster concentration; larger gives more clusters.")
    initial_clusters: int | None = _integer_field(
        "Clusters in a random start; by default documents start grouped by their words.", None, maximum=10**9
    )
    split_merges: int = _integer_field("Split-merge proposals for clusters in each sweep.", 1, 0)


@dataclass(frozen=True, kw_only=True)
class MultilevelHDP(ClusteredHDP):
    """A clustered HDP in which each document has its own topic proportions around its cluster's.

    Takes the parameters of `ClusteredHDP` and these.

    Parameters
    ----------
    eta : float or Gamma, default Gamma(1, 0.1)
        The concentration of a cluster's Dirichlet process.
    split_merges : int, default 4
    """

    name = "multilevel-hdp"
    display_name = "Multilevel HDP"
    citation = (
        "a multilevel hierarchical Dirichlet process (after Teh et al. 2006 and Schaefer 2015), in which "
        "each document has its own topic proportions around those of a latent cluster,"
    )
    sampler = "multilevel_hdp.MultilevelHDPChain"
    nanoseconds_per_token = 100

    split_merges: int = _integer_field("Split-merge proposals for clusters in each sweep.", 4, 0)
    eta: Hyperparameter = _hyperparameter_field("Concentration of a cluster's or author's topics.")


@dataclass(frozen=True, kw_only=True)
class HDPAuthor(HDP):
    """Yang and Hsu's HDPauthor, in either of its two mixtures.

    Takes the parameters of `HDP` and these.

    Parameters
    ----------
    eta : float or Gamma, default Gamma(1, 0.1)
        The concentration of an author's Dirichlet process.
    epsilon : float or Gamma, default Gamma(1, 1)
        The Dirichlet parameter per author of a document's author shares.
    mixture : {1, 2}, default 1
        Mix the authors before (1) or after (2) the document's own topic proportions are drawn.
    """

    name = "hdp-author"
    display_name = "HDPauthor"
    citation = "the HDPauthor model with mixture {mixture} (Yang and Hsu 2016; Teh et al. 2006)"
    references = HDP.references | {
        "Yang and Hsu 2016": "Yang, M., and Hsu, W. H. (2016). HDPauthor: A new hybrid author-topic model "
        "using latent Dirichlet allocation and hierarchical Dirichlet processes."
    }
    nanoseconds_per_token, bytes_per_token = 100, 65
    authored = True

    eta: Hyperparameter = _hyperparameter_field("Concentration of a cluster's or author's topics.")
    epsilon: Hyperparameter = _hyperparameter_field("Concentration of author shares (per author).", rate=1)
    mixture: int = _integer_field("Mix authors before (1) or after (2) the document's DP.", 1, 1, 2)

    @property
    def sampler(self) -> str:  # type: ignore[override]
        return f"hdp_author.Mixture{self.mixture}Chain"


MODELS: dict[str, type[Model]] = {
    model.name: model for model in (LDA, HDP, ClusteredHDP, MultilevelHDP, AuthorTopic, HDPAuthor, DPMixture)
}


def make_model(name: str, /, **settings: Any) -> Model:
    """Return the model that `--model name` and these flags specify. A setting of None takes its default."""
    if name not in MODELS:
        raise InputError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    known = [parameter.name for parameter in fields(MODELS[name])]
    provided = {key: value for key, value in settings.items() if value is not None}
    if unknown := sorted(set(provided) - set(known)):
        raise InputError(f"model {name} has no {', '.join(unknown)}; it takes {', '.join(known)}")
    return MODELS[name](**provided)
