import csv
import io
import json
import re

import pandas as pd
import pytest
from corpus.decoding import decode_authors, decode_words
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from topicchains import Corpus, InputError
from topicchains.corpus import files

HEADER = ["id", "text", "label", "authors", "year"]
ROWS = [
    ["007", 'Whales, "ships";\ncafé', "sea", "Ann Lee; Bo; Ann Lee", "1851"],
    ["8", "", "NA", "", ""],
    ["9", "horses", "land", "Bo", "1877"],
]


def format_csv(rows, delimiter=",", **dialect):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue()


CLEAN = format_csv([HEADER, *ROWS])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
DIALECTS = {
    "clean.csv": CLEAN,
    "with space.CSV.gz": CLEAN,
    "windows.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + format_csv([HEADER, *ROWS], ";"),
    "title.csv": "Text,,,,\nSaved in May, by Ann\n\n" + CLEAN,
    "headers.csv": format_csv([[" ID", "Text ", "LABEL", "Authors\u00a0", "Year"], *ROWS]),
    "spaced.csv": format_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "blanks.csv": format_csv([[], HEADER, [""] * 5, ROWS[0], [], [" "], *ROWS[1:], []]),
    "margins.csv": format_csv([["", *row, "", ""] for row in [HEADER, *ROWS]]),
    "joined.csv": format_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "pandas.csv": CLEAN.replace("1851", "1851.0").replace("Ann Lee; Bo; Ann Lee", "\"['Ann Lee', 'Bo']\""),
    "tabs.tsv": format_csv([HEADER, *ROWS], "\t"),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "array.json": json.dumps(RECORDS, indent=2),
}


def assert_matches_rows(corpus):
    assert decode_words(corpus) == [["whales", "ships", "café"], [], ["horses"]]
    assert (corpus.ids, corpus.labels) == (["007", "8", "9"], ["sea", "NA", "land"])
    assert decode_authors(corpus) == [["Ann Lee", "Bo"], [], ["Bo"]]
    assert corpus.metadata == {"year": ["1851", "", "1877"]}


@pytest.mark.parametrize("name", DIALECTS)
def test_table_dialects_give_same_corpus(write_file, name):
    assert_matches_rows(Corpus.read(write_file(name, DIALECTS[name])))


def test_dataframes_and_workbooks_give_same_corpus(tmp_path):
    frame = pd.DataFrame(RECORDS).assign(year=[1851, None, 1877], text=[ROWS[0][1], None, "horses"])
    assert_matches_rows(Corpus.read(frame))
    assert_matches_rows(Corpus.read(frame.set_index("id").assign(authors=[["Ann Lee", "Bo"], None, ["Bo"]])))
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"About": ["notes"]}).to_excel(book, sheet_name="Cover")
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)
    assert_matches_rows(Corpus.read(path))
    with pd.ExcelWriter(path, mode="a") as book:
        frame[:1].to_excel(book, sheet_name="Draft")
    with pytest.raises(InputError, match="--sheet"):
        Corpus.read(path)
    assert_matches_rows(Corpus.read(path, sheet="data"))


@settings(max_examples=80, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(
    st.lists(st.text('ab ,;|\t\n"é\u2028', max_size=8), max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.booleans(),
)
def test_text_round_trips_through_csv(write_file, texts, delimiter, quoting, text_first):
    texts = ["whale", *texts]
    rows = [["id", "text"], *enumerate(texts)]
    content = format_csv([row[::-1] if text_first else row for row in rows], delimiter, quoting=quoting)
    assert Corpus.read(write_file("any.csv", content)).texts == [text.strip() for text in texts]


def test_single_column_keeps_delimiters_and_empty_document(write_file):
    corpus = Corpus.read(write_file("one.csv", 'text\nwhales, ships; nets\n""\n"two\nlines"\n'))
    assert corpus.texts == ["whales, ships; nets", "", "two\nlines"]


def test_quotes_in_unquoted_tsv_are_text(write_file):
    path = write_file("raw.tsv", '"Whales swim\ttrain\tsea\nhorses run"\ttest\tland\n')
    corpus = Corpus.read(path, header=False, text_column=1, label_column=3)
    assert (decode_words(corpus), corpus.labels) == ([["whales", "swim"], ["horses", "run"]], ["sea", "land"])
    assert corpus.metadata == {"column_2": ["train", "test"]}
    with pytest.raises(InputError, match="--header or --no-header"):
        Corpus.read(path, text_column=1)


def test_headerless_file_with_uneven_rows_is_rejected(write_file):
    with pytest.raises(InputError, match="line 2"):
        Corpus.read(write_file("a.csv", "whales, ships\nhorses\n"), header=False, text_column=1)


def test_columns_are_selected_by_name_or_number(write_file):
    path = write_file("c.csv", 'Key,Title,Full Text,Kind,By\nk,Whales,ships,sea,"Ann, Bo"\n')
    columns = {"id_column": "key", "label_column": 4, "author_column": "by", "author_separator": ","}
    corpus = Corpus.read(path, text_column=["title", "full_text"], **columns)
    assert (decode_words(corpus), decode_authors(corpus)) == ([["whales", "ships"]], [["Ann", "Bo"]])
    assert (corpus.ids, corpus.labels, corpus.metadata["title"]) == (["k"], ["sea"], ["Whales"])
    assert decode_words(Corpus.read(path, text_column=3, header=True)) == [["ships"]]


@pytest.mark.parametrize(("name", "delimiter"), [("a.csv", "^"), ("a.txt", " "), ("a.dat", "\t")])
def test_delimiter_option_sets_the_delimiter(write_file, name, delimiter):
    path = write_file(name, format_csv([HEADER, *ROWS], delimiter, quoting=csv.QUOTE_ALL))
    assert_matches_rows(Corpus.read(path, delimiter=delimiter.replace("\t", "tab")))


def test_unusual_delimiter_error_advises_the_option(write_file):
    path = write_file("a.csv", "id^text\na^whales\n")
    with pytest.raises(InputError, match="--delimiter"):
        Corpus.read(path)
    assert Corpus.read(path, delimiter="^").ids == ["a"]
    with pytest.raises(InputError, match="applies to CSV"):
        Corpus.read(write_file("a.jsonl", '{"text": "whales"}'), delimiter="^")


def test_table_saved_as_txt_is_recognised_unless_the_format_says_text(write_file):
    path = write_file("a.txt", DIALECTS["tabs.tsv"])
    assert_matches_rows(Corpus.read(path))
    assert Corpus.read(path, format="text").n_documents == 1


@pytest.mark.parametrize(
    "header",
    [
        [
            ["ResponseId", "Q1"],
            ["Response ID", "Your diet?"],
            ['{"ImportId":"_recordId"}', '{"ImportId":"QID1"}'],
        ],
        [["ResponseId", "Q1"], [" "], ["Response ID", "Your diet?"]],
        [["Respondent ID", "Q1"], ["", "Open-Ended Response"]],
    ],
)
def test_survey_label_rows_are_not_documents(write_file, header):
    path = write_file("a.csv", format_csv([*header, ["R_a", "beans"], ["R_b", "rice"]]))
    assert Corpus.read(path, text_column="Q1").texts == ["beans", "rice"]


def test_missing_value_markers_are_empty_documents(write_file):
    path = write_file("a.csv", "title,text\nSalt,NA\nNA,[No abstract available]\nIons,Na ions\n")
    assert Corpus.read(path).texts == ["", "", "Na ions"]
    assert Corpus.read(path, text_column=["title", "text"], drop_empty=True).texts == [
        "Salt",
        "Ions\nNa ions",
    ]


@pytest.mark.parametrize("separator", [";", ",", ".,"])
@pytest.mark.parametrize(
    "names", [["Roe, J.-P.", "de la Cruz, É., Jr.", "Li, Yu."], ["Roe J.", "Poe E.A."], ["Roe, J."], []]
)
def test_scopus_author_lists_are_split_between_names(write_file, caplog, names, separator):
    cell = ", ".join(names) or "[No author name available]"
    path = write_file("a.csv", format_csv([["Authors", "Abstract"], [cell, "whales"]]))
    assert decode_authors(Corpus.read(path, author_separator=separator)) == [names]
    assert not caplog.text


@pytest.mark.parametrize(
    "cell", ["Roe, J|Poe, E", "Roe, Jane and Poe, Ed", "Jane Roe, Ed Poe", "Roe, J, Poe, EA"]
)
def test_advised_author_separator_gives_the_names(write_file, caplog, cell):
    path = write_file("a.csv", format_csv([["authors", "text"], [cell, "whales"]]))
    Corpus.read(path)
    separator = re.search("--author-separator '(.+)'", caplog.text)[1]
    first, second = Corpus.read(path, author_separator=separator).author_names
    assert "Roe" in first
    assert "Poe" in second


@pytest.mark.parametrize("orient", ["columns", "index", "split", "table", "records"])
def test_every_json_layout_of_pandas_gives_same_corpus(write_file, orient):
    frame = pd.DataFrame(RECORDS)
    assert_matches_rows(
        Corpus.read(write_file("a.json", frame.to_json(orient=orient, index=orient in ("columns", "index"))))
    )
    if orient != "records":
        assert_matches_rows(
            Corpus.read(write_file("a.json", frame.set_index("id").to_json(orient=orient, indent=1)))
        )


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", '{"text": ["whales", "swim"]}'),
        ("a.json", '[{"text": ["whales", "swim"]}]'),
        ("a.json", '{"title": "Sea", "text": ["whales", "swim"]}'),
        ("a.json", '{"count": 1, "results": [{"text": [{"text": "whales"}, {"text": "swim"}]}]}'),
        ("a.jsonl", '{"abstract_inverted_index": {"swim": [1], "whales": [0]}}'),
    ],
)
def test_json_with_one_document_is_not_taken_as_columns(write_file, name, content):
    assert Corpus.read(write_file(name, content)).texts == ["whales swim"]


def test_nested_fields_become_columns(write_file):
    authors = [{"given": "Jo", "family": "Roe"}, {"author": {"display_name": "Ed Poe"}}]
    record = {"post": {"body": "whales", "meta": {"Year": 1851}}, "authors": authors}
    corpus = Corpus.read(write_file("a.jsonl", json.dumps(record)), text_column="post.body")
    assert (corpus.texts, corpus.author_names) == (["whales"], ["Jo Roe", "Ed Poe"])
    assert corpus.metadata["post_meta_year"] == ["1851"]


def test_nested_keys_that_are_data_do_not_become_columns(write_file, caplog):
    records = [{"text": "whales", "meta": {"year": 1851, f"tag{index}": 1}} for index in range(1100)]
    assert list(Corpus.read(write_file("a.json", json.dumps(records))).metadata) == ["meta_year"]
    assert "left out 1,100 nested fields" in caplog.text


def test_constellate_counts_are_tokenized_unless_a_text_is_selected(write_file):
    record = {"id": "a", "creator": ["Jo Roe"], "fullText": ["Ships", "sail"]}
    path = write_file("a.jsonl", json.dumps(record | {"unigramCount": {"The": 4, "Whale,": 2, "whale": 1}}))
    corpus = Corpus.read(path)
    assert (decode_words(corpus), corpus.author_names, corpus.texts) == ([["whale"] * 3], ["Jo Roe"], None)
    assert Corpus.read(path, text_column="fullText").texts == ["Ships sail"]


def test_parquet_gives_same_corpus(tmp_path):
    frame = pd.DataFrame(RECORDS).assign(year=[1851, None, 1877], authors=[["Ann Lee", "Bo"], None, ["Bo"]])
    frame.set_index("id").rename_axis(None).to_parquet(tmp_path / "a.parquet")
    assert_matches_rows(Corpus.read(tmp_path / "a.parquet"))


def test_cell_of_several_megabytes_is_read(write_file):
    assert Corpus.read(write_file("big.csv", "id,text\n1," + "whale " * 500_000)).n_tokens == 500_000


def test_ambiguous_ids_labels_and_authors_warn(write_file, caplog):
    corpus = Corpus.read(write_file("d.csv", 'id,text,label,authors\n1,aa,Sea,"Ann, Bo"\n1,bb,sea,Cy\n'))
    assert (corpus.ids, corpus.metadata["id"]) == (["1", "2"], ["1", "1"])
    for warning in ("holds '1' twice", "'Sea' and 'sea'", "--author-separator"):
        assert warning in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "is empty"),
        ("a.csv", "id,text\n", "no documents"),
        ("a.csv", "id,body\n1,whale\n", "no column 'text'.*'body'"),
        ("a.csv", "id,body,kind\nx,whale,text\ny,ship,scan\n", "no column 'text'"),
        ("a.csv", "text,Text\nwhale,ship\n", "two columns"),
        ("a.csv", "id,text\n1,whale\n2,ship, net\n", "line 3: 3 cells"),
        ("a.csv", "id,text\n1,whale\nship\n", "line 3: 1 cell"),
        ("a.csv", 'id,text\n1,"whale\n2,ship\n', "line 2: a double quote"),
        ("a.csv", "text\ncafé".encode("cp1252"), r"a\.csv is not utf-8.*--encoding"),
        ("a.csv", "text\nwhale".encode("utf-16-le"), "--encoding"),
        ("a.jsonl", '{"text": "café"}'.encode("cp1252"), "--encoding"),
        ("a.jsonl", '{"text": "whale"}\n{"text": "sh', "line 2"),
        ("a.jsonl", '{"body": "whale"}', "no column 'text'"),
        ("a.json", '["whale"]', "must be an object"),
        ("a.xlsx", "text\nwhale", "as a workbook"),
        ("a.rtf", "whale", "cannot tell the format.*convert it"),
        ("a.json", '{"id": [1, 2], "text": ["whale"]}', "not lists of equal length"),
        ("a.jsonl", '{"text": "whale", "a": ' + "[" * 40 + "1" + "]" * 40 + "}", "nested more than 32"),
        ("a.parquet", "text\nwhale", "as Parquet"),
    ],
)
def test_invalid_table_error_names_cause(write_file, name, content, cause):
    with pytest.raises(InputError, match=cause):
        Corpus.read(write_file(name, content))


def test_utf16_is_read_and_oversized_or_truncated_files_are_rejected(write_file, monkeypatch):
    assert_matches_rows(Corpus.read(write_file("a.csv", CLEAN.encode("utf-16")), encoding="utf-16"))
    path = write_file("a.csv.gz", CLEAN * 100)
    monkeypatch.setattr(files, "MAX_BYTES", 1000)
    with pytest.raises(InputError, match="the limit"):
        Corpus.read(path)
    path.write_bytes(path.read_bytes()[:40])
    with pytest.raises(InputError, match="cannot read"):
        Corpus.read(path)


def test_default_text_column_applies_per_file(write_file):
    paths = [write_file("a.csv", "text\nwhales\n"), write_file("b.csv", "abstract\nships\n")]
    assert Corpus.read(paths).texts == ["whales", "ships"]


def test_json_keys_that_normalize_alike_are_both_kept(write_file):
    corpus = Corpus.read(write_file("a.jsonl", '{"text": "whales", "Text": "ships"}'))
    assert (corpus.texts, corpus.metadata) == (["whales"], {"text_2": ["ships"]})
