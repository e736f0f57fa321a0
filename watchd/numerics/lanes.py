"""Sixteen-lane integer vectors for Numba kernels, as LLVM intrinsics.

Numba's own vectoriser can't hold a tile of sums in registers; these four operations can.
Arrays must be flat and contiguous. `NUMBA_BOUNDSCHECK=1` covers every access.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

__all__ = ["LANES", "add_pair_products", "load_sums", "load_weights", "store_scaled"]

LANES = 16
_I16, _I32 = ir.IntType(16), ir.IntType(32)
_SUMS = ir.VectorType(_I32, LANES)
_WEIGHTS = ir.VectorType(_I16, 2 * LANES)


class _Vector(types.Type):
    def __init__(self, llvm_type: ir.VectorType) -> None:
        self.llvm_type = llvm_type
        super().__init__(name=f"Vector({llvm_type})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, vector.llvm_type)


def _address(context: Any, builder: Any, array_type: Any, array: Any, at: Any, of: Any) -> Any:
    view = context.make_array(array_type)(context, builder, array)
    if config.BOUNDSCHECK:
        for index in (at, builder.add(at, at.type(of.count - 1))):
            cgutils.do_boundscheck(context, builder, index, view.nitems)
    return builder.bitcast(builder.gep(view.data, [at]), of.as_pointer())


def _pick(builder: Any, first: Any, lanes: Any, second: Any = None) -> Any:
    mask = ir.Constant(ir.VectorType(_I32, len(lanes)), list(lanes))
    return builder.shuffle_vector(first, first if second is None else second, mask)


def _repeat(builder: Any, scalar: Any) -> Any:
    return _pick(builder, builder.insert_element(_SUMS(None), scalar, _I32(0)), [0] * LANES)


def _call(builder: Any, name: str, *sides: Any) -> Any:
    shape = ir.FunctionType(ir.VectorType(_I32, sides[0].type.count // 2), [sides[0].type] * 2)
    return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), sides)


def _pair_products(context: Any, builder: Any, left: Any, right: Any) -> Any:
    _triple, _cpu, features = context.codegen().magic_tuple()
    # LLVM doesn't find these instructions in the portable form once one side is a broadcast.
    if "+avx512bw" in features:
        return _call(builder, "llvm.x86.avx512.pmaddw.d.512", left, right)
    if "+avx2" in features:
        low, high = (
            _call(
                builder,
                "llvm.x86.avx2.pmadd.wd",
                *(_pick(builder, s, lanes) for s in (left, right)),
            )
            for lanes in (range(LANES), range(LANES, 2 * LANES))
        )
        return _pick(builder, low, range(LANES), high)
    even, odd = (
        builder.mul(*(builder.sext(_pick(builder, side, lanes), _SUMS) for side in (left, right)))
        for lanes in (range(0, 2 * LANES, 2), range(1, 2 * LANES, 2))
    )
    return builder.add(even, odd)


def _loader(array: Any, vector: ir.VectorType) -> Any:
    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

    return _Vector(vector)(array, types.intp), emit


@intrinsic
def load_sums(_typing: Any, array: Any, at: Any) -> Any:
    """`array[at:at + 16]` of int32."""
    return _loader(array, _SUMS)


@intrinsic
def load_weights(_typing: Any, array: Any, at: Any) -> Any:
    """`array[at:at + 32]` of int16: a pair of weights for each lane."""
    return _loader(array, _WEIGHTS)


@intrinsic
def add_pair_products(_typing: Any, sums: Any, weights: Any, array: Any, at: Any) -> Any:
    """`sums + weights[0::2] * array[at] + weights[1::2] * array[at + 1]`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[2], args[3], ir.VectorType(_I16, 2))
        pair = builder.load(builder.bitcast(address, _I32.as_pointer()), align=1)
        pairs = builder.bitcast(_repeat(builder, pair), _WEIGHTS)
        return builder.add(args[0], _pair_products(context, builder, args[1], pairs))

    return sums(sums, weights, array, types.intp), emit


@intrinsic
def store_scaled(_typing: Any, array: Any, at: Any, sums: Any, shift: Any, floor: Any) -> Any:
    """`array[at:at + 16] = clip(sums >> shift, floor, 32767)` as int16."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        value = builder.ashr(args[2], _repeat(builder, args[3]))
        for order, limit in (("<", _repeat(builder, args[4])), (">", _SUMS([32767] * LANES))):
            value = builder.select(builder.icmp_signed(order, value, limit), limit, value)
        narrow = ir.VectorType(_I16, LANES)
        address = _address(context, builder, array, args[0], args[1], narrow)
        builder.store(builder.trunc(value, narrow), address, align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, sums, types.int32, types.int32), emit
