import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from sampling.harness import forbid_sampling, read_decoded_text, run

import topicchains as tc
from topicchains.cli import main
from topicchains.store.corpus_file import save_corpus
from topicchains.store.fit_file import read_fit_metadata

TEXTS = ["apple pear plum", "pear fig apple", "dog cat mouse"]


@pytest.fixture(autouse=True)
def write_input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("texts.csv").write_text("\n".join(["text", *TEXTS]))
    Path("empty.csv").touch()


def invoke_fit(arguments):
    return CliRunner().invoke(main, ["fit", "--sweeps=80", *arguments.split()], catch_exceptions=False)


def test_fit_of_table_prints_verdict():
    result = invoke_fit("texts.csv --alpha 5 --gamma gamma(2,1) --initial-topics 3")
    fit = tc.load("fit.h5")
    assert fit.model == tc.HDP(alpha=5, gamma=tc.Gamma(2, 1), initial_topics=3)
    output, parts = (
        " ".join(result.stdout.split()),
        [fit.stability.verdict, fit.next_step, fit.convergence_verdict],
    )
    assert fit.verdict == " ".join(map(str, parts))
    positions = [output.index(str(part)) for part in parts]
    assert positions == sorted(positions)
    assert fit.corpus.texts == TEXTS


def test_fits_of_a_prepared_corpus_share_its_texts():
    save_corpus(tc.Corpus.read("texts.csv"), "study/corpus.h5", name="fruit")
    assert invoke_fit("study/corpus.h5 --out study/fits/a.h5").exit_code == 0
    shutil.move("study", "moved")
    assert tc.load("moved/fits/a.h5").corpus.texts == TEXTS
    assert read_fit_metadata("moved/fits/a.h5").corpus_name == "fruit"
    save_corpus(tc.Corpus.read(["other words"]), "moved/corpus.h5")
    assert tc.load("moved/fits/a.h5").corpus.texts is None
    assert "stem cannot apply" in invoke_fit("moved/corpus.h5 --stem").stderr


def test_kept_checkpoints_extend_into_another_file():
    invoke_fit("texts.csv --checkpoint-dir kept --out short.h5")
    assert (
        "resuming from sweep 80"
        in invoke_fit("texts.csv --checkpoint-dir kept --sweeps 160 --out long.h5").stderr
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.csv", "missing.csv"),
        ("empty.csv", "empty.csv"),
        ("texts.csv --alpha 0", "alpha"),
        ("texts.csv --topics 5", "add --model lda"),
        ("texts.csv --tau 5", "hdp has no tau"),
        ("texts.csv --chains many", "--chains"),
        ("texts.csv --model hdp-author", "needs authors"),
        ("texts.csv --keep-column id", "only with --no-text"),
        ("texts.csv --no-text --keep-column titel", "cannot keep column 'titel'"),
        ("texts.csv --out .", "directory"),
        ("texts.csv --out texts.csv --force", "is the input"),
        ("texts.csv --out texts.csv/fit.h5", "cannot write"),
    ],
)
def test_bad_input_is_one_line_and_writes_nothing(arguments, cause):
    result = invoke_fit(arguments)
    assert result.exit_code
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["empty.csv", "texts.csv"]


@pytest.mark.parametrize("arguments", ["cut.h5", "texts.csv --out cut.h5"])
def test_damaged_file_is_refused_without_a_crash_at_exit(arguments):
    Path("cut.h5").write_text("not HDF5")
    result = run([sys.executable, "-m", "topicchains", "fit", *arguments.split()])
    assert result.returncode == 1
    assert "cut.h5 is damaged" in result.stderr


def test_help_imports_nothing_heavy():
    program = "import sys; sys.modules['numpy'] = None; from topicchains.cli import main; main()"
    result = run([sys.executable, "-c", program, "--help"])
    assert result.returncode == 0, result.stderr


def test_help_lists_common_options_first():
    first_section, *other_sections = invoke_fit("--help").stdout.partition("Common options:")[2].split("\n\n")
    assert all(flag in first_section for flag in ("--out", "--model", "--topics", "--chains", "--sweeps"))
    assert any(section.startswith("Cores and MPI:") for section in other_sections)


@pytest.mark.parametrize("flags", ["", "--force", "--heldout 0.3"])
def test_changed_text_and_metadata_are_refreshed_without_sampling(flags):
    Path("texts.csv").write_text(
        "contact,text\nOld Name,apple pear apple pear 555-0199\nx,pear fig pear fig\n"
    )
    invoke_fit(f"texts.csv {flags}")
    before = tc.load("fit.h5")
    before.name_topics({0: "Fruit"})
    before.save("fit.h5")
    assert "555-0199" in read_decoded_text("fit.h5")
    for old, new in [("555-0199", ""), ("Old Name", "New Name")]:
        Path("texts.csv").write_text(Path("texts.csv").read_text().replace(old, new))
        with forbid_sampling():
            assert "draws are unchanged" in invoke_fit(f"texts.csv {flags}").stderr
        assert old not in read_decoded_text("fit.h5")
    after = tc.load("fit.h5")
    assert after.corpus.texts == tc.Corpus.read("texts.csv").texts
    assert after.corpus.metadata["contact"] == ["New Name", "x"]
    assert (after.doc_topic == before.doc_topic).all() and after.topic_names == {0: "Fruit"}


def test_changed_tokens_need_force():
    invoke_fit("texts.csv")
    Path("texts.csv").write_text(Path("texts.csv").read_text().replace("plum", "lime"))
    assert "different corpus" in invoke_fit("texts.csv").stderr
    assert invoke_fit("texts.csv --force").exit_code == 0
    assert "plum" not in read_decoded_text("fit.h5")


def test_shorter_run_keeps_checkpoints_in_checkpoint_dir():
    invoke_fit("texts.csv --checkpoint-dir kept --out long.h5")
    assert "--force" in invoke_fit("texts.csv --checkpoint-dir kept --sweeps 40 --out short.h5").stderr
    with forbid_sampling():
        assert invoke_fit("texts.csv --checkpoint-dir kept --out copy.h5").exit_code == 0


def test_worker_rank_imports_no_analysis_libraries():
    blocked = ["filelock", "joblib", "pandas", "pydantic", "sklearn", "tqdm"]
    imports = "import topicchains.cli.fit, topicchains.sampling.runner, topicchains.models.registry"
    result = run(
        [sys.executable, "-c", f"import sys; sys.modules.update(dict.fromkeys({blocked})); {imports}"]
    )
    assert result.returncode == 0, result.stderr
