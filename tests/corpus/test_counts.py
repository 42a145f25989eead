import numpy as np
import pytest
from corpus.decoding import decode_authors, decode_words
from gensim import corpora
from scipy.io import savemat
from scipy.sparse import csc_array

from topicchains import Corpus, InputError
from topicchains.corpus.discovery import list_input_files
from topicchains.corpus.options import CorpusOptions

VOCABULARY = ["the", "unused", "Whale"]
COUNTS = np.array([[1, 0, 2], [0, 0, 0], [0, 0, 1], [0, 0, 0]])
EXPECTED = [["the", "Whale", "Whale"], [], ["Whale"], []]


@pytest.mark.parametrize(
    ("name", "content", "vocabulary_name"),
    [
        ("a.dat.gz", "2 0:1 2:2\r\n0\r\n1 2:1\r\n0\r\n\r\n", "vocab.txt"),
        ("docword.a.txt", "4\n3\n3\n3 3 1\n1 1 1\n1 3 2\n", "vocab.a.txt"),
    ],
)
def test_count_files_are_not_preprocessed_by_default(write_file, name, content, vocabulary_name):
    path, vocabulary = (
        write_file(name, content),
        write_file(vocabulary_name, "\r\n".join(VOCABULARY) + "\n\n"),
    )
    assert decode_words(Corpus.read(path)) == decode_words(Corpus.read(path.parent)) == EXPECTED
    assert list_input_files(CorpusOptions(path)) == [path, vocabulary]
    assert Corpus.read(path, stop_words="english").vocabulary == ["Whale"]


def test_read_accepts_count_matrices():
    assert decode_words(Corpus.read(csc_array(COUNTS), vocabulary=np.array(VOCABULARY))) == EXPECTED
    assert decode_words(Corpus.read(COUNTS))[0] == ["0", "2", "2"]
    for matrix, cause in [(COUNTS / 2, "whole"), (-COUNTS, "negative"), (COUNTS.T, "4 columns")]:
        with pytest.raises(InputError, match=cause):
            Corpus.read(csc_array(matrix), vocabulary=VOCABULARY)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.dat", "1 0:1\n2 0:1\n", "line 2"),
        ("a.dat", "1 0:0.5\n", "line 1"),
        ("a.dat", "1 3:1\n", "outside its vocabulary"),
        ("a.dat", "1 0:9000000000\n", "the limit"),
        ("a.dat", "", "no documents"),
        ("a.uci", "1\n3\n2\n1 1 1\n", "declares"),
        ("a.uci", "1\n3\n1\n2 1 1\n", "document outside"),
        ("a.uci", "9000000000\n3\n1\n1 1 1\n", "the limit"),
        ("a.uci", "whale", "not UCI"),
        ("a.mat", "whale", "MATLAB"),
    ],
)
def test_invalid_count_file_error_names_cause(write_file, name, content, cause):
    write_file("vocab.txt", "\n".join(VOCABULARY))
    with pytest.raises(InputError, match=cause):
        Corpus.read(write_file(name, content))


def test_mat_files_with_min_author_papers(tmp_path):
    def make_cell_array(names):
        return np.array(names, object).reshape(-1, 1)

    savemat(tmp_path / "bag.mat", {"WS": np.uint16([1, 3, 3, 3]), "DS": np.uint16([1, 3, 1, 1])})
    with pytest.raises(InputError, match="lack WO"):
        Corpus.read(tmp_path)
    authorships = csc_array([[1.0, 0, 1, 0], [1, 0, 0, 0], [0, 1, 0, 0]])
    rest = {"WO": make_cell_array(VOCABULARY), "AD": authorships, "AN": make_cell_array(["Ann", "Bo", "Cy"])}
    savemat(tmp_path / "rest.mat", rest | {"titles": make_cell_array(["One ", "Two", "Three", ""])})
    assert decode_words(Corpus.read(tmp_path)) == EXPECTED
    subset = Corpus.read(tmp_path, min_author_papers=2)
    assert (subset.ids, subset.metadata["title"]) == (["1", "3"], ["One", "Three"])
    assert (decode_authors(subset), subset.author_names) == ([["Ann", "Bo"], ["Ann"]], ["Ann", "Bo"])
    assert decode_words(subset) == [EXPECTED[0], EXPECTED[2]]


def test_gensim_files_are_read_with_either_vocabulary(write_file, tmp_path, caplog):
    texts = [["whale", "whale", "net"], [], ["salt", "net"]]
    dictionary = corpora.Dictionary(texts)
    bags = list(map(dictionary.doc2bow, texts))
    corpora.BleiCorpus.serialize(str(tmp_path / "a.blei"), bags, dictionary)
    corpora.MmCorpus.serialize(str(tmp_path / "b.mm"), bags)
    dictionary.save_as_text(str(tmp_path / "words.txt"))
    assert Corpus.read(tmp_path / "b.mm").n_tokens == 5
    assert "--vocabulary FILE" in caplog.text
    for name, options in (("a.blei", {}), ("b.mm", {"vocabulary": tmp_path / "words.txt"})):
        assert list(map(sorted, decode_words(Corpus.read(tmp_path / name, **options)))) == list(
            map(sorted, texts)
        )
    with pytest.raises(InputError, match="TF-IDF are not counts"):
        Corpus.read(write_file("a.blei", "1 0:0.7\n"))
