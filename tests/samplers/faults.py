"""Fault injection, which shows that the exactness tests can fail."""

import importlib.util
from pathlib import Path

from topicchains.kernels import token_sampler as kernel_module
from topicchains.models import token_sampler


def inject_token_kernel_fault(original, replacement, tmp_path, monkeypatch):
    """Make chains use a copy of the token kernel whose source has `replacement` for `original`."""
    source = Path(kernel_module.__file__).read_text()
    assert source.count(original) == 1
    # The faulty kernel must not enter the cache of compiled kernels.
    source = source.replace("import jit_inline, jit_kernel", "import _make_decorator, jit_inline")
    source = source.replace("@jit_kernel", "@_make_decorator(_nrt=False)")
    (tmp_path / "faulty.py").write_text(source.replace(original, replacement))
    spec = importlib.util.spec_from_file_location("faulty", tmp_path / "faulty.py")
    faulty = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(faulty)
    monkeypatch.setattr(token_sampler, "sample_tokens", faulty.sample_tokens)
