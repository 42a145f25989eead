"""Records from Parquet files."""

from collections.abc import Iterator
from pathlib import Path

from topicchains.corpus.extras import import_extra
from topicchains.corpus.files import check_expanded_size, open_bytes
from topicchains.corpus.readers.nested import normalize_keys
from topicchains.corpus.readers.tables import Record
from topicchains.errors import InputError

BATCH_ROWS = 64  # small, since each row may repeat one long dictionary entry
MIN_ROW_BYTES = 8  # a run of nulls or of equal values takes no space in the file
_PANDAS_INDEX = "__index_level_0__"


def iter_parquet_records(path: Path) -> Iterator[Record]:
    """Yield the rows. As in a DataFrame, an unnamed pandas index becomes the column `id`."""
    arrow = import_extra("pyarrow", "parquet", "reading Parquet files")
    parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet files")
    with open_bytes(path) as stream:
        try:
            file = parquet.ParquetFile(stream, pre_buffer=False)
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            check_expanded_size(path, sum(max(g.total_byte_size, g.num_rows * MIN_ROW_BYTES) for g in groups))
            size = 0
            for batch in file.iter_batches(BATCH_ROWS, use_threads=False):
                check_expanded_size(path, size := size + batch.nbytes)
                for row in batch.to_pylist():
                    if _PANDAS_INDEX in row:
                        row["index" if "id" in row else "id"] = row.pop(_PANDAS_INDEX)
                    yield normalize_keys(row)
        except arrow.ArrowException as error:
            raise InputError(f"cannot read {path} as Parquet: {error}") from None
