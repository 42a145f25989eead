import re

import pytest
from click.testing import CliRunner

from topicchains import Corpus, InputError
from topicchains.cli.corpus import command

TABLE = {
    "input": ("texts.csv", "id,text,venue\na,café fermé,Océan\n"),
    "metadata": ("metadata.csv", "id,author\na,Hélène\n"),
    "venues": ("venues.csv", "venue,label\nOcéan,marée\n"),
    "stop_words": ("stop.txt", "fermé\n"),
}
COUNTS = {"input": ("a.dat", "1 0:1\n"), "vocabulary": ("vocab.txt", "café\n")}


def write_arguments(write_file, files, cp1252_roles):
    arguments = []
    for role, (name, text) in files.items():
        path = write_file(name, text.encode("cp1252" if role in cp1252_roles else "utf-8"))
        arguments += [str(path)] if role == "input" else [f"--{role.replace('_', '-')}", str(path)]
    return arguments


def run_corpus_command(arguments):
    return CliRunner().invoke(command, arguments, catch_exceptions=False).output


@pytest.mark.parametrize(("files", "role"), [*((TABLE, role) for role in TABLE), (COUNTS, "vocabulary")])
def test_advised_flag_changes_only_the_failing_file(write_file, files, role):
    expected = run_corpus_command(write_arguments(write_file, files, ()))
    assert "1 words: café (1)" in expected
    arguments = write_arguments(write_file, files, [role])
    with pytest.raises(InputError, match=f"{files[role][0]} is not utf-8") as error:
        run_corpus_command(arguments)
    (flag,) = re.findall(r"--[\w-]+", str(error.value))
    assert run_corpus_command([*arguments, flag, "cp1252"]) == expected


@pytest.mark.parametrize("files", [TABLE, COUNTS])
def test_encoding_is_the_default_for_every_file(write_file, files):
    expected = run_corpus_command(write_arguments(write_file, files, ()))
    assert (
        run_corpus_command([*write_arguments(write_file, files, files), "--encoding", "cp1252"]) == expected
    )


def test_error_for_one_of_several_files_advises_conversion(write_file, tmp_path):
    write_file("a.txt", "café")
    write_file("b.txt", "café".encode("cp1252"))
    with pytest.raises(InputError, match=r"b\.txt is not utf-8 text: convert it, .* if all 2 files"):
        Corpus.read(tmp_path)


def test_unknown_encoding_names_its_option():
    with pytest.raises(InputError, match="unknown metadata_encoding"):
        Corpus.read(["whales"], metadata_encoding="utf-9")
