"""Work that Numba would do while compiling and that no kernel needs.

Numba has no options for leaving it out, so this overrides private methods. Should a release rename them, the
work is done again and nothing else changes.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _HelperLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into a kernel, which optimises it and turns it into machine code."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        # Only the variables are emitted, through which Numba gives a function its Python objects.
        code = self._final_module
        variables = [str(each) for each in code.global_variables if each.linkage == llvm.Linkage.common]
        self._final_module = llvm.parse_assembly("\n".join(variables))
        super()._finalize_final_module()
        self._final_module = code


class HelperCompiler(Compiler):  # type: ignore[misc]
    """For functions that Python never calls. Numba would optimise and emit each, and again in each caller."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        self.state.library = _HelperLibrary(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
