from datetime import datetime

import pandas as pd
import pytest

from topicchains import Corpus
from topicchains.corpus.column_types import parse_column, parse_columns


@pytest.mark.parametrize(
    ("cells", "dtype", "expected"),
    [
        (["1851", "", "NA", "-44", "n.d."], "Int64", [1851, None, None, -44, None]),
        (["0.5", "2", "1e-05", "NaN"], "float64", [0.5, 2, 1e-5, None]),
        (
            ["1603-03-24", "", "2020-02"],
            "datetime64[us]",
            [datetime(1603, 3, 24), None, datetime(2020, 2, 1)],
        ),
        (["2020-01-01T10:00:00+02:00"], "datetime64[us]", [datetime(2020, 1, 1, 8)]),
        (["007", "12"], "object", ["007", "12"]),
        (["1234567890123456789", "12E3"], "object", ["1234567890123456789", "12E3"]),
        (["1998-99", "1999-00"], "object", ["1998-99", "1999-00"]),
        (["01/02/2024", "1,234"], "object", ["01/02/2024", "1,234"]),
        (["Whig", "None", "NA", ""], "object", ["Whig", "None", None, None]),
        (["EU", "NA", ""], "object", ["EU", "NA", None]),
        (["", "NA"], "object", [None, None]),
    ],
)
def test_column_gets_the_type_of_all_its_values(cells, dtype, expected):
    column = parse_column(cells)
    assert str(column.dtype) == dtype
    assert [None if pd.isna(value) else value for value in column] == expected


def test_identifier_columns_stay_text_and_stored_cells_are_unchanged():
    frame = pd.DataFrame({"text": ["whales", "ships"], "scene": ["5.1", "5.10"], "year": [1851, None]})
    corpus = Corpus.read(frame)
    typed = parse_columns(corpus.metadata)
    assert (typed["scene"].tolist(), typed["year"].tolist()) == (["5.1", "5.10"], [1851, pd.NA])
    assert corpus.metadata["year"] == ["1851", ""]
