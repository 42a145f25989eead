"""Decoding the compressed data of a report, so that tests can search it."""

import base64
import gzip
import json
import re


def read_data_blocks(path):
    """Return the bytes of each data block, by element id."""
    blocks = re.findall(r'<script type="application/gzip" id="([^"]+)">(.*?)</script>', path.read_text())
    return {name: gzip.decompress(base64.b64decode(data)) for name, data in blocks}


def read_json_block(path, name="fit"):
    return json.loads(read_data_blocks(path)[f"data-0-{name}"])


def read_report_text(path):
    """Return the report's HTML with each data block decoded."""
    markup = re.sub(r'<script type="application/gzip".*?</script>', "", path.read_text())
    return "\n".join([markup, *(data.decode(errors="replace") for data in read_data_blocks(path).values())])
