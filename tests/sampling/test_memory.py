import re

import pytest
from sampling.harness import CORPUS, MODEL, fit_corpus, forbid_sampling, make_fit_command, run

import topicchains as tc
from topicchains.sampling import memory
from topicchains.store.corpus_file import save_corpus

CHAIN_BYTES = MODEL.estimate_chain_bytes(CORPUS.n_tokens, len(CORPUS.vocabulary))


@pytest.fixture(
    params=[("0::/job/task", "memory.max"), ("5:memory:/job/task", "memory/memory.limit_in_bytes")]
)
def set_cgroup_limit(request, tmp_path, monkeypatch):
    """Return a function that limits the parent of this process's mock cgroup, of version 2 or 1."""
    membership, limit_name = request.param
    root = tmp_path / "cgroup"
    limit_path = (root / limit_name).parent / "job" / (root / limit_name).name
    (limit_path.parent / "task").mkdir(parents=True)
    (limit_path.parent / "task" / limit_path.name).write_text("max\n")
    (root / "membership").write_text(f"{membership}\n")
    monkeypatch.setattr(memory, "CGROUP_ROOT", root)
    monkeypatch.setattr(memory, "CGROUP_MEMBERSHIP", root / "membership")
    return lambda limit: limit_path.write_text(f"{limit}\n")


def test_chain_above_cgroup_limit_is_refused_before_sampling(set_cgroup_limit, tmp_path):
    set_cgroup_limit(memory.INTERPRETER_BYTES + CHAIN_BYTES // 2)
    with forbid_sampling(), pytest.raises(tc.InputError, match="one chdp chain needs about"):
        fit_corpus(tmp_path / "fit.h5", 40)
    assert [path.name for path in tmp_path.iterdir()] == ["cgroup"]


def test_fit_whose_pooling_exceeds_the_limit_is_refused_before_sampling(set_cgroup_limit):
    corpus, model = tc.Corpus.from_tokens([["a", "b"]] * 5000), tc.LDA(200)
    set_cgroup_limit(memory.INTERPRETER_BYTES + 10**7)
    with forbid_sampling(), pytest.raises(tc.InputError, match="pooling the chains needs about"):
        tc.fit(corpus, model)


def test_cgroup_limit_reduces_concurrent_chains(set_cgroup_limit):
    set_cgroup_limit(memory.INTERPRETER_BYTES + CORPUS.words.nbytes + 3 * CHAIN_BYTES // 2)
    assert memory.get_max_concurrent_chains(MODEL, CORPUS) == 1


def test_chain_above_address_space_limit_is_refused(tmp_path):
    authors = [[f"author {index}"] for index in range(12_000)]
    save_corpus(tc.Corpus.from_tokens([["a", "b"]] * len(authors), authors), tmp_path / "corpus.h5")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_AS, (3 * 10**9, 3 * 10**9))"
    flags = ("--model", "author-topic", "--topics", 100_000)
    completed = run(make_fit_command(tmp_path / "fit.h5", 40, *flags, prelude=limit))
    assert re.fullmatch(
        r"Error: one author-topic chain needs about 5\.\d GB of memory, .*\n", completed.stderr
    )
