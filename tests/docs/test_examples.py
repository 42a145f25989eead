"""Run each page's Python, shell and YAML examples in order, in a directory of small generated inputs.

A block whose first line is a comment with a file name, such as `# mine.yaml`, is written to that file.
After a shell block, the variable `fit` is the current fit.h5.
A block in any other language must be marked `text`.
"""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import numpy as np
import pytest
import yaml
from click.testing import CliRunner
from docs.inputs import generate_documents, write_inputs
from docs.pages import PAGES, ROOT, get_code_blocks

import topicchains as tc
from topicchains.analysis.heldout import split
from topicchains.cli import main

# Commands that are not run, with the reason. Their flags and make targets are still checked.
EXCLUDED_COMMANDS = {
    r"(pip|conda|git|source|module|cluster/setup\.sh) ": "changes the environment",
    r"make ": "installs into a virtual environment",
    r"(\w+=\S* )*python -m benchmarks": "runs for minutes or hours",
    r"(sbatch|srun|ibrun|scancel) ": "needs SLURM; see tests/cluster",
    r"topicchains (submit (?!.*--dry-run)|doctor .*srun)": "needs SLURM; see tests/cluster",
    r"topicchains study nips ": "needs the NIPS data; see tests/authors",
    r"topicchains status ": "needs a study that has started; see tests/study",
}
# Commands that are run with --dry-run: a whole study takes minutes, and tests/study runs small ones.
DRY_RUN_COMMANDS = r"(topicchains study|snakemake) (?!.*--(show|dry-run))"
BASE_STUDY = {
    "corpora": {"texts": "texts.csv"},
    "fits": {"small": {"model": "lda", "sweeps": 20, "warmup": 10}},
}


def split_commands(script):
    """Split a shell script into commands, keeping here-documents and continued lines whole."""
    pattern = r"^[^#\n]*<<'(\w+)'\n.*?^\1$|^[^#\n](?:\\\n|[^\n])*"
    return [match[0] for match in re.finditer(pattern, script, re.MULTILINE | re.DOTALL)]


def split_arguments(command):
    return shlex.split(os.path.expandvars(command.replace("\\\n", " ")), comments=True)


def check_flags(command, arguments):
    """Raise click.UsageError for an unknown flag, without opening any file that `arguments` name."""
    command.make_parser(click.Context(command)).parse_args(arguments)


def check_excluded_command(arguments):
    if arguments[0] == "make":
        assert re.search(rf"^{arguments[1]}:", (ROOT / "Makefile").read_text(), re.MULTILINE)
    elif "topicchains" in arguments:
        name, *flags = arguments[arguments.index("topicchains") + 1 :]
        check_flags(main.get_command(click.Context(main), name), flags)


def run_topicchains(arguments):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


def run_command(command):
    arguments = split_arguments(command.partition("<<")[0])
    if any(re.match(pattern, command) for pattern in EXCLUDED_COMMANDS):
        check_excluded_command(arguments)
        return
    if re.match(DRY_RUN_COMMANDS, command):
        arguments.insert(arguments.index("--") if "--" in arguments else len(arguments), "--dry-run")
        command = shlex.join(arguments)
    if arguments[0] != "topicchains":
        subprocess.run(["bash", "-euc", command], check=True, timeout=300)
    elif arguments[-2] == ">":
        Path(arguments[-1]).write_text(run_topicchains(arguments[1:-2]))
    else:
        run_topicchains(arguments[1:])


def run_yaml(text):
    """Read a corpus's options; plan a study, or a part of one on top of `BASE_STUDY`."""
    settings = yaml.safe_load(text)
    if "source" in settings:
        assert tc.Corpus.read(**settings).n_tokens > 0
        return
    Path("example.yaml").write_text(yaml.safe_dump(BASE_STUDY | settings))
    run_topicchains(["submit" if "cluster" in settings else "study", "example.yaml", "--dry-run"])


def run_block(language, text, namespace):
    if file_comment := re.match(r"# (Snakefile|\S+\.(py|yaml|smk))\b", text):
        Path(file_comment[1]).write_text(text)
        if file_comment[2] == "py":
            exec(text, {})
        elif file_comment[2] == "yaml":
            run_yaml(text)
    elif language == "python":
        exec(text, namespace)
    elif language == "sh":
        for command in split_commands(text):
            run_command(command)
        if Path("fit.h5").exists():
            namespace["fit"] = tc.load("fit.h5")
    elif language == "yaml":
        run_yaml(text)
    else:
        assert language == "text", f"language is {language!r}; expected python, sh, yaml or text"


@pytest.fixture(scope="module")
def documents():
    return generate_documents()


@pytest.fixture(scope="module")
def input_directory(tmp_path_factory, documents):
    directory = tmp_path_factory.mktemp("inputs")
    write_inputs(directory, documents)
    return directory


@pytest.fixture(scope="module")
def example_fit(input_directory):
    corpus = tc.Corpus.read(input_directory / "texts.csv")
    return tc.fit(corpus, tc.LDA(topics=8, alpha=1), chains=2, sweeps=100, cores=1, progress=False)


@pytest.fixture
def namespace(input_directory, documents, example_fit, tmp_path, monkeypatch):
    """Enter a copy of the inputs, and return the variables that examples use without defining them."""
    shutil.copytree(input_directory, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("SCRATCH", str(tmp_path))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    example_fit.save("example.h5")
    corpus = example_fit.corpus
    return {
        "tc": tc,
        "fit": tc.load("example.h5"),
        "corpus": corpus,
        "texts": list(documents.text),
        "labels": list(documents.label),
        "probabilities": np.full(len(split(corpus, share=0.2, seed=0).words), 1 / len(corpus.vocabulary)),
    }


# Commands that create the files which a page assumes.
PAGE_SETUP = {
    "using-a-fit.md": [
        "cp example.h5 fit.h5",
        "topicchains name fit.h5 1=Sea",
        "topicchains export fit.h5 --no-plots",
    ],
    "report.md": [f"cp example.h5 {name}.h5" for name in ("fit", "lda", "hdp")],
    "cluster.md": ["topicchains study shakespeare --show > mine.yaml"],
    "trace-format.md": ["cp example.h5 fit.h5"],
}


@pytest.mark.parametrize("page", list(filter(get_code_blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, namespace):
    for command in PAGE_SETUP.get(page.name, ()):
        run_command(command)
    for language, line_number, text in get_code_blocks(page):
        try:
            run_block(language, text, namespace)
        except Exception as error:
            error.add_note(f"in the example at {page.name}:{line_number}\n{text}")
            raise


@pytest.mark.parametrize(
    ("language", "text", "expected_error"),
    [
        ("python", "fit.no_such_attribute", AttributeError),
        ("sh", "topicchains corpus texts.csv\ntopicchains corpus \\\n  missing.csv", AssertionError),
        ("sh", "topicchains submit mine.yaml --no-such-flag", click.NoSuchOption),
        ("sh", "make no-such-target", AssertionError),
        ("yaml", "sampling: {no_such_key: 1}", AssertionError),
        ("bash", "true", AssertionError),
    ],
)
def test_broken_example_fails(language, text, expected_error, namespace):
    with pytest.raises(expected_error):
        run_block(language, text, namespace)
