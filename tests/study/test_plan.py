"""Which fits a YAML file requests, what their names depend on, and what is refused."""

import os
import shutil
from dataclasses import dataclass, replace

import pytest
from click.testing import CliRunner
from study.small_study import LDA, ROOT, SHORT_SAMPLING, plan_study, run_steps, write_study, write_texts

import topicchains as tc
from topicchains.cli import main
from topicchains.errors import InputError
from topicchains.models.specs import MODELS
from topicchains.sampling.options import SAMPLING_OPTION_NAMES, SamplingOptions
from topicchains.study.config import Study
from topicchains.study.files import find_study
from topicchains.study.grid import expand_grid
from topicchains.study.naming import make_fit_name
from topicchains.study.planning import make_plan
from topicchains.study.resources import Cost, estimate_cost


def test_shakespeare_study_has_the_published_settings(tmp_path):
    plan = make_plan(Study.read([find_study("shakespeare")]), tmp_path)
    fits_by_path = {fit.path: fit for fit in plan.fits.values()}

    def get_settings(path):
        model, options = fits_by_path[path].model, fits_by_path[path].options
        start = (model.initial_topics, model.initial_clusters)
        return model.alpha, model.gamma, model.tau, model.smoothing, start, options.chains, options.sweeps

    groups = plan.groups
    assert [get_settings(path) for path in groups["plays"]] == [(5, 20, 10, 0.1, (50, 15), 4, 5000)] * 10
    assert [get_settings(path) for path in groups["acts"]] == [(10, 25, 15, 0.1, (50, 15), 4, 1000)]
    assert [fits_by_path[path].model_name for path in groups["macbeth"]] == ["lda", "hdp", "chdp"]
    assert groups["macbeth"][2] in groups["plays"]


def test_lists_expand_and_parameters_apply_only_to_models_that_have_them(tmp_path):
    block = {"model": ["lda", "hdp"], "topics": [2, 3], "alpha": [1, None, "gamma(2,1)"], "seed": [1, 2]}
    fits = plan_study(tmp_path, fits={"grid": block}).fits.values()
    assert sorted(fit.model_name for fit in fits) == ["hdp"] * 6 + ["lda"] * 12
    assert {fit.model.alpha for fit in fits if fit.model_name == "hdp"} == {
        1,
        tc.Gamma(1, 0.1),
        tc.Gamma(2, 1),
    }


def test_passage_tokens_apply_only_to_lda_and_hdp(tmp_path):
    fits = plan_study(tmp_path, fits={"all": {"model": list(MODELS), "passage_tokens": 50}}).fits.values()
    assert len(fits) == len(MODELS)
    assert {fit.model_name for fit in fits if fit.model.passage_length} == {"lda", "hdp"}


def test_preprocessing_options_in_a_block_are_crossed(tmp_path):
    corpora = {"texts": {"source": "texts.csv", "stop_words": ["nltk", "schaefer"], "min_count": 2}}
    original = plan_study(tmp_path, corpora=corpora)
    assert list(original.corpora) == ["texts"]
    grid = {"stem": [False, True], "min_count": [2, None]}
    plan = plan_study(tmp_path, corpora=corpora, fits={"main": LDA | grid})
    assert original.fits.keys() < plan.fits.keys()
    assert {
        name: (c.options.get("stem"), c.options.get("min_count")) for name, c in plan.corpora.items()
    } == {
        "texts": (None, 2),
        "texts_min_count_1": (None, None),
        "texts_stem_true": (True, 2),
        "texts_min_count_1_stem_true": (True, None),
    }
    lists = ["nltk", ["nltk", "schaefer"], ["nltk", "english"]]
    plan = plan_study(tmp_path, corpora=corpora, fits={"main": LDA | {"stop_words": lists}})
    assert [corpus.options["stop_words"] for corpus in plan.corpora.values()] == [["nltk"], *lists[1:]]
    with pytest.raises(InputError, match="texts_stem_true, which is also under corpora"):
        plan_study(tmp_path, corpora=corpora | {"texts_stem_true": "texts.csv"}, fits={"main": LDA | grid})


def test_change_renames_only_dependent_fits(tmp_path):
    write_texts(tmp_path / "other.csv", seed=1)
    corpora = {"texts": "texts.csv", "other": "other.csv"}
    original = plan_study(tmp_path, corpora=corpora).fits

    def list_unchanged(**sections):
        fits = plan_study(tmp_path, **({"corpora": corpora} | sections)).fits
        return sorted(fit.corpus_name for name, fit in fits.items() if name in original)

    assert list_unchanged(fits={"renamed": LDA | {"alpha": [0.5, 1], "ranks": 2}}) == ["other", "texts"]
    assert list_unchanged(fits={"main": LDA | {"alpha": 0.5000001}}) == []
    assert list_unchanged(corpora=corpora | {"other": {"source": "other.csv", "stem": True}}) == ["texts"]
    os.utime(tmp_path / "texts.csv", (0, 0))
    assert list_unchanged() == ["other", "texts"]
    write_texts(tmp_path / "texts.csv", seed=2)
    assert list_unchanged() == ["other"]


def test_editing_or_renaming_a_document_renames_the_fit(tmp_path):
    def get_name():
        return next(iter(plan_study(tmp_path, corpora={"novels": "novels"}).fits))

    write_texts(tmp_path / "novels/one.txt")
    names = [get_name()]
    write_texts(tmp_path / "novels/one.txt", seed=1)
    names.append(get_name())
    (tmp_path / "novels/one.txt").rename(tmp_path / "novels/two.txt")
    assert len({*names, get_name()}) == 3


def test_names_depend_on_no_location_and_no_version(tmp_path, monkeypatch):
    expected = plan_study(tmp_path / "first").fits.keys()
    shutil.move(tmp_path / "first", tmp_path / "second")
    monkeypatch.setattr("topicchains.study.planning.__version__", "99")
    monkeypatch.setattr("topicchains.study.plan.PREPROCESSING_VERSION", 99)
    assert plan_study(tmp_path / "second").fits.keys() == expected
    for source in (str(tmp_path / "second/texts.csv"), "../../second/texts.csv"):
        assert plan_study(tmp_path / "a/b", corpora={"texts": source}).fits.keys() == expected


ORIGINAL_CORPUS_DEFAULTS = {
    "encoding": "utf-8",
    "author_separator": ";",
    "unit": "speech",
    "drop_empty": False,
    "min_author_papers": 0,
    "tokenizer": "words",
    "tfidf_stop_words": 0,
    "min_count": 1,
    "min_documents": 1,
    "max_document_share": 1.0,
}


@pytest.mark.parametrize("defaults", [{}, ORIGINAL_CORPUS_DEFAULTS], ids=["implicit", "explicit"])
def test_corpus_key_is_pinned(tmp_path, defaults):
    (tmp_path / "texts.csv").write_text("text\nriver boat\n")
    plan = plan_study(tmp_path, corpora={"texts": {"source": "texts.csv", "stem": True} | defaults})
    assert plan.corpora["texts"].path == "corpora/texts-5dbabf9e31.h5"


def expand_block(directory, block):
    study = Study.read([write_study(directory, sampling={"sweeps": 40, "warmup": 20})])
    [point] = expand_grid(study, "main", block)
    return point


SPLIT = {"model": "lda", "alpha": 1, "heldout_seed": 3, "thin": 2, "seed": 5}


@pytest.mark.parametrize(
    ("block", "expected"),
    [
        ({"model": "lda"}, "lda-seed1-d5947e6126"),
        ({"model": "hdp"}, "hdp-seed1-526ba20bbf"),
        ({"model": "chdp"}, "chdp-seed1-9181124b90"),
        ({"model": "multilevel-hdp"}, "multilevel-hdp-seed1-2493a21c60"),
        ({"model": "author-topic"}, "author-topic-seed1-d5947e6126"),
        ({"model": "hdp-author"}, "hdp-author-seed1-454d71387c"),
        ({"model": "dp"}, "dp-seed1-18251e193d"),
        (SPLIT | {"heldout": 0}, "lda-seed5-51da121b83"),
        (SPLIT | {"heldout": 0.2}, "lda-heldout-seed5-f794259ab6"),
    ],
)
def test_fit_names_equal_those_of_release_0_1_0(tmp_path, block, expected):
    assert make_fit_name(expand_block(tmp_path, block), "0123456789") == f"texts-{expected}-4x40"


def test_later_option_changes_the_name_only_when_set(tmp_path):
    @dataclass(frozen=True)
    class LaterLDA(tc.LDA):
        new_parameter: float = 1.0

    @dataclass(frozen=True, kw_only=True)
    class LaterOptions(SamplingOptions):
        new_option: int = 1

        def __post_init__(self):
            pass

    point = expand_block(tmp_path, {"model": "lda"})

    def get_name(parameter, option):
        options = LaterOptions(**vars(point.options), new_option=option)
        return make_fit_name(point._replace(model=LaterLDA(new_parameter=parameter), options=options), "key")

    assert get_name(1, 1) == make_fit_name(point, "key")
    assert len({get_name(1, 1), get_name(2, 1), get_name(1, 2)}) == 3


SAMPLING_CASES = [
    ({"warmup": None, "thin": None}, True),
    ({"heldout": 0.9, "heldout_seed": 2, "seed": 0, "cores": 1, "checkpoint_seconds": 0}, True),
    ({"until_converged": True, "max_sweeps": 80, "max_seconds": 60}, True),
    ({"heldout": 0.95}, False),
    ({"heldout": float("nan")}, False),
    ({"chains": 0}, False),
    ({"chains": 10_001}, False),
    ({"sweeps": 40.5}, False),
    ({"warmup": 40}, False),
    ({"thin": 50}, False),
    ({"seed": 2**64}, False),
    ({"max_sweeps": 80}, False),
    ({"until_converged": True, "chains": 1}, False),
    ({"cores": 0}, False),
]


def test_sampling_cases_cover_every_option():
    assert {key for options, _ in SAMPLING_CASES for key in options} == set(SAMPLING_OPTION_NAMES)


@pytest.mark.parametrize(("changes", "is_valid"), SAMPLING_CASES, ids=str)
def test_api_command_line_and_yaml_accept_the_same_sampling_options(tmp_path, changes, is_valid):
    options = {
        key: value for key, value in (SHORT_SAMPLING | {"cores": 1} | changes).items() if value is not None
    }
    write_texts(tmp_path / "texts.csv")
    flags = [
        f"--{key.replace('_', '-')}" + f"={value}" * (value is not True)
        for key, value in (LDA | options).items()
    ]
    command = CliRunner().invoke(
        main, ["fit", str(tmp_path / "texts.csv"), f"--out={tmp_path}/fit.h5", "--no-summary", *flags]
    )

    def fit_with_api():
        return tc.fit(
            tc.Corpus.read(tmp_path / "texts.csv"), tc.LDA(topics=3, alpha=0.5, smoothing=0.1), **options
        )

    if is_valid:
        plan = run_steps(plan_study(tmp_path, sampling=options), results=False)
        fits = [
            fit_with_api(),
            tc.load(tmp_path / "fit.h5"),
            tc.load(plan.directory / plan.groups["main"][0]),
        ]
        assert len({fit.full_trace["log_likelihood"].tobytes() for fit in fits}) == 1
        return
    assert command.exit_code and command.output.startswith("Error: ")
    with pytest.raises(InputError) as api_error:
        fit_with_api()
    with pytest.raises(InputError) as yaml_error:
        plan_study(tmp_path, sampling=options)
    assert str(yaml_error.value) == f"fits.main: {api_error.value}"


@pytest.mark.parametrize(
    ("sections", "message"),
    [
        ({"sampeling": {}}, "unknown key sampeling; did you mean sampling"),
        ({"sampling": {"sweep": 5}}, "unknown key sampling.sweep; did you mean sweeps"),
        ({"sampling": {"ranks": 0}}, "fits.main: ranks must be a positive integer"),
        ({"fits": {}}, "fits"),
        ({"fits": {"a": LDA | {"tau": 1}}}, "unknown key fits.a.tau"),
        ({"fits": {"a": LDA | {"alpha": [1, 0]}}}, "fits.a: alpha must be a positive number"),
        ({"fits": {"a": LDA | {"alpha": float("nan")}}}, "alpha must be a positive number"),
        ({"fits": {"a": LDA | {"seed": []}}}, "fits.a.seed is an empty list"),
        ({"fits": {"a": {"model": "$(touch x)"}}}, "there is no model"),
        ({"fits": {"a": {"corpus": "txts"}}}, "there is no corpus 'txts'"),
        ({"fits": {"a": {"seed": list(range(400)), "thin": list(range(400))}}}, "the limit is 100,000"),
        ({"corpora": {"a/../b": "texts.csv"}}, "corpus name"),
        ({"corpora": {"a": "missing.csv"}}, "corpora.a: .*missing.csv"),
        ({"corpora": {"a": {"stem": True}}}, "corpora.a: source must be given"),
        ({"corpora": {"a": {"source": "texts.csv", "stemm": True}}}, "corpora.a: unknown input option"),
        ({"fits": {"a": LDA | {"consensus_topics": 0}}}, "fits.a: consensus_topics must be auto or"),
        ({"fits": {"a": LDA | {"min_count": [1, 0]}}}, "fits.a: min_count must be at least 1"),
        ({"fits": {"a": {"model": "chdp", "passage_tokens": 50}}}, "unknown key fits.a.passage_tokens"),
        ({"results": {"effects": {}}}, "results.effects.formula must be text"),
        ({"results": {"effects": {"formula": "party +"}}}, "results.effects: "),
        ({"results": {"topic_count": {}}}, "needs fits that differ in topics"),
        ({"results": {"nothing": {}}}, "there is no result 'nothing'"),
        ({"results": {"absent:write": {}}}, "No module named 'absent'"),
        ({"results": {"json:absent": {}}}, "has no attribute 'absent'"),
        ({"results": {"math:pi": {}}}, "is not a function"),
        ({"results": {"summary": {"groups": ["b"]}}}, "there is no group 'b'"),
        ({"results": {"summary": {"colour": "red"}}}, "unknown key results.summary.colour"),
        ({"cluster": {"acount": "x"}}, "unknown key cluster.acount; did you mean account"),
        ({"cluster": {"time": "2:00"}}, "cluster.time: write minutes"),
        ({"cluster": {"site": "mars"}}, "there is no site 'mars'"),
    ],
)
def test_invalid_setting_gives_one_line_that_names_its_key(tmp_path, sections, message):
    with pytest.raises(InputError, match=message) as error:
        plan_study(tmp_path, **sections)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"", "holds no settings"),
        (b"name: a\nname: b\n", "line 2: name is given twice"),
        (b"name: [a\n", "line 2"),
        (b"name: caf\xe9\n", "not UTF-8"),
        (b"name: !!python/object/apply:os.getcwd []\n", "line 1"),
    ],
)
def test_invalid_yaml_is_refused(tmp_path, text, message):
    (tmp_path / "study.yaml").write_bytes(text)
    with pytest.raises(InputError, match=message):
        Study.read([tmp_path / "study.yaml"])


def test_exponents_times_leading_zeros_and_windows_files_are_read(tmp_path):
    expected = plan_study(tmp_path, fits={"main": LDA | {"heldout": 0.1}})
    path = tmp_path / "study.yaml"
    text = path.read_text().replace("0.1", "1e-1") + "cluster: {time: 12:00:00, account: 007}\n"
    path.write_text(text, encoding="utf-8-sig", newline="\r\n")
    plan = make_plan(Study.read([path]))
    assert plan.fits.keys() == expected.fits.keys()
    assert (plan.cluster.time, plan.cluster.account) == (720, "007")


@pytest.mark.parametrize("site", sorted(path.stem for path in ROOT.glob("cluster/sites/*.yaml")))
def test_only_the_generic_site_uses_srun_and_requests_memory(tmp_path, site):
    cluster = plan_study(tmp_path, cluster={"site": site}).cluster
    assert (cluster.launcher, cluster.shared_nodes) == (
        ("srun", True) if site == "slurm" else ("ibrun", False)
    )


def test_directory_with_unrelated_outputs_is_refused(tmp_path):
    (tmp_path / "summary.md").write_text("mine")
    with pytest.raises(InputError, match=r"already holds summary\.md"):
        make_plan(Study.read([write_study(tmp_path)]), tmp_path)


def test_output_directory_inside_a_corpus_is_refused(tmp_path):
    write_texts(tmp_path / "novels/one.txt")
    study = Study.read([write_study(tmp_path, corpora={"novels": "novels"})])
    with pytest.raises(InputError, match="lies in the corpus novels"):
        make_plan(study, tmp_path / "novels/results")


def test_requests_grow_with_the_corpus(tmp_path):
    plan = plan_study(tmp_path, sampling=SHORT_SAMPLING | {"sweeps": 1000})
    corpora = [
        {"texts": replace(plan.corpora["texts"], estimated_token_count=n)} for n in (10_000, 25_000_000)
    ]
    small, large = (estimate_cost(replace(plan, corpora=each), *plan.fits) for each in corpora)
    assert large.get_requested_mb() > 2 * small.get_requested_mb()
    assert large.get_requested_minutes(1) > 2 * small.get_requested_minutes(1)


@pytest.mark.parametrize(
    ("chains", "seconds", "cores", "expected"),
    [(4, 0.5, 8, 1), (4, 100, 8, 4), (4, 100, 3, 2), (5, 100, 4, 3)],
)
def test_fit_gets_only_ranks_that_shorten_it(chains, seconds, cores, expected):
    assert Cost(chains, seconds, rank_mb=0).choose_rank_count(cores) == expected
