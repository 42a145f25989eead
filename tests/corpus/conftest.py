import gzip

import pytest


@pytest.fixture
def write_file(tmp_path):
    """Return a function that writes text or bytes under `tmp_path`, gzipped if the name ends in .gz."""

    def write_content(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = content if isinstance(content, bytes) else content.encode()
        path.write_bytes(gzip.compress(data) if name.endswith(".gz") else data)
        return path

    return write_content
