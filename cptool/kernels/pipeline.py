"""numba's compiler without the work that kernels have no use for: about a third of its time.

By default numba optimises every function three times, and turns each into machine code. Here a
kernel is optimised once, with its helpers inside it.
"""

import operator
from types import SimpleNamespace
from typing import Any, ClassVar

from numba.core import codegen, compiler, compiler_machinery, ir, types, untyped_passes
from numba.extending import intrinsic

_OPERATORS = set(filter(callable, vars(operator).values()))
# They serve `with`, inner functions, array expressions and numba's own inlining.
_NEEDLESS_PASSES = {
    "with_lifting",
    "inline_closure_likes",
    "make_function_op_code_to_jit_function",
    "inline_inlinables",
    "inline_overloads",
    "nopython_rewrites",
}


class _KernelLibrary(codegen.JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        passes, builder = self._codegen._module_pass_manager()
        passes.run(self._final_module, builder)


class _HelperLibrary(_KernelLibrary):
    # With no machine code, there is no address at which to store its Python environment.
    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Typing:
    """numba's typing context, but it looks up each operator only once for the same operands."""

    _signatures: ClassVar[dict[Any, Any]] = {}

    def __init__(self, context: Any) -> None:
        self._context = context

    def __getattr__(self, name: str) -> Any:
        return getattr(self._context, name)

    def resolve_function_type(self, function: Any, arguments: Any, named: Any) -> Any:
        if getattr(function, "typing_key", function) not in _OPERATORS:
            return self._context.resolve_function_type(function, arguments, named)
        if (key := (function, *arguments)) not in self._signatures:
            self._signatures[key] = self._context.resolve_function_type(function, arguments, named)
        return self._signatures[key]


def _picking(beats: Any) -> Any:
    """Of two numbers, the first unless the second `beats` it."""

    @intrinsic
    def pick(typing: Any, first: Any, second: Any) -> Any:
        both = typing.unify_types(first, second)

        def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
            a = context.cast(builder, arguments[0], first, both)
            b = context.cast(builder, arguments[1], second, both)
            compare = context.get_function(beats, types.boolean(both, both))
            return builder.select(compare(builder, (b, a)), b, a)

        return both and (both(first, second), generate)

    return pick


_EXTREMES = {"min": _picking(operator.lt), "max": _picking(operator.gt)}


@compiler_machinery.register_pass(mutates_CFG=False, analysis_only=False)
class _OwnExtremes(compiler_machinery.FunctionPass):
    """numba would compile `min` and `max` as functions of their own, for each pair of types."""

    _name = "cptool_extremes"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        for block in state.func_ir.blocks.values():
            for line in block.find_insts(ir.Assign):
                if isinstance(line.value, ir.Global) and line.value.name in _EXTREMES:
                    line.value.value = _EXTREMES[line.value.name]
        return True


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        state = self.state
        state.typingctx = _Typing(state.typingctx)
        library = _HelperLibrary if state.flags.forceinline else _KernelLibrary
        state.library = library(state.targetctx.codegen(), state.func_id.func_qualname)
        state.library.enable_object_caching()
        steps = compiler.DefaultPassBuilder.define_nopython_pipeline(state)
        steps.passes = [it for it in steps.passes if it[0].name() not in _NEEDLESS_PASSES]
        steps.add_pass_after(_OwnExtremes, untyped_passes.IRProcessing)
        steps.finalize()
        return [steps]
