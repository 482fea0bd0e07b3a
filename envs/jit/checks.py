"""Refuses what Numba would compile in silence, and the author of a game would not expect."""

from typing import Any

from numba import types
from numba.core import ir
from numba.core.compiler import DefaultPassBuilder
from numba.core.compiler_machinery import AnalysisPass, register_pass
from numba.core.typed_passes import NopythonTypeInference

from cardzoo.envs.jit.shortcuts import HelperCompiler
from cardzoo.support.errors import CardzooError


class CheckingCompiler(HelperCompiler):
    def define_pipelines(self) -> list[Any]:
        passes = DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes.add_pass_after(_NoLostFractions, NopythonTypeInference)
        passes.finalize()
        return [passes]


@register_pass(mutates_CFG=False, analysis_only=True)
class _NoLostFractions(AnalysisPass):  # type: ignore[misc]
    """Half a point, stored among the points, would be none."""

    _name = "cardzoo_no_lost_fractions"

    def __init__(self) -> None:  # Numba declares it abstract
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for store in block.find_insts((ir.SetItem, ir.StaticSetItem, ir.SetAttr)):
                place, value = state.typemap[store.target.name], state.typemap[store.value.name]
                if isinstance(place, types.Record):
                    place = dict(place.members).get(
                        store.attr if isinstance(store, ir.SetAttr) else store.index
                    )
                if isinstance(value, types.Float) and isinstance(
                    getattr(place, "dtype", place), types.Integer
                ):
                    raise CardzooError(
                        f"{store.loc.filename}, line {store.loc.line}: a fraction would be cut off, since "
                        "points and counts are whole numbers. Count in smaller units, or use // or int()"
                    )
        return False
