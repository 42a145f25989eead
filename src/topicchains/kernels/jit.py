"""The three decorators with which this package compiles a function."""

from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import compiler, compiler_machinery, lowering, typed_passes

from topicchains.kernels.cache import get_kernel_cache_directory

_numba: Any = numba  # its stubs omit the options used here
Function = TypeVar("Function", bound=Callable[..., Any])


class _Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        # Inner loops run a few times each, so LLVM's unrolling adds a third to a sweep's time.
        self.builder.function.attributes.add("optsize")


@compiler_machinery.register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "lowering_without_unrolling"
    lowering_class = _Lower


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if stage is typed_passes.NativeLowering else stage, name)
            for stage, name in pipeline.passes
        ]
        return [pipeline]


def _make_decorator(**options: Any) -> Callable[[Function], Function]:
    def compile_lazily(function: Function) -> Function:
        # numba reads CACHE_DIR at decoration time; restore it for other packages' numba code.
        previous, _numba.config.CACHE_DIR = _numba.config.CACHE_DIR, str(get_kernel_cache_directory())
        try:
            return _numba.njit(
                function, error_model="numpy", no_cfunc_wrapper=True, pipeline_class=_Pipeline, **options
            )
        finally:
            _numba.config.CACHE_DIR = previous

    return compile_lazily


#: Called from Python; may allocate.
jit_allocating = _make_decorator(cache=True, nogil=True)
#: Called from Python; works in place. Without numba's runtime there is no reference counting in its loops.
jit_kernel = _make_decorator(cache=True, nogil=True, _nrt=False)
#: Inlined into kernels; cannot be called from Python.
jit_inline = _make_decorator(forceinline=True, no_cpython_wrapper=True, _nrt=False)
