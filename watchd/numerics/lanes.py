"""Integer vectors of one or two blocks of sixteen lanes for Numba kernels, as LLVM intrinsics.

Numba's own vectoriser can't hold a tile of sums in registers; these few operations can.
Arrays must be flat and contiguous. `NUMBA_BOUNDSCHECK=1` covers every access.
"""

from typing import Any

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

__all__ = [
    "LANES",
    "add_pair_products",
    "has_wide_registers",
    "load_sums",
    "load_weights",
    "store_scaled",
]

LANES = 16
_I16, _I32 = ir.IntType(16), ir.IntType(32)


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


def _join(builder: Any, parts: list[Any]) -> Any:
    while len(parts) > 1:
        pairs = zip(parts[::2], parts[1::2], strict=True)
        parts = [_pick(builder, low, range(2 * low.type.count), high) for low, high in pairs]
    return parts[0]


def _repeat(builder: Any, scalar: Any, like: Any) -> Any:
    first = builder.insert_element(like.type(None), scalar, _I32(0))
    return _pick(builder, first, [0] * like.type.count)


def _has(context: Any, feature: str) -> bool:
    return f"+{feature}" in context.codegen().magic_tuple()[2].split(",")


def _pair_products(context: Any, builder: Any, *sides: Any) -> Any:
    count = sides[0].type.count
    # LLVM doesn't find these instructions in the portable form once one side is a broadcast.
    for feature, width, name in (
        ("avx512bw", 32, "llvm.x86.avx512.pmaddw.d.512"),
        ("avx2", 16, "llvm.x86.avx2.pmadd.wd"),
    ):
        if _has(context, feature):
            shape = ir.FunctionType(
                ir.VectorType(_I32, width // 2), [ir.VectorType(_I16, width)] * 2
            )
            madd = cgutils.get_or_insert_function(builder.module, shape, name)
            spans = (range(at, at + width) for at in range(0, count, width))
            parts = [[_pick(builder, side, span) for side in sides] for span in spans]
            return _join(builder, [builder.call(madd, part) for part in parts])
    sums = ir.VectorType(_I32, count // 2)
    even, odd = (
        builder.mul(*(builder.sext(_pick(builder, side, lanes), sums) for side in sides))
        for lanes in (range(0, count, 2), range(1, count, 2))
    )
    return builder.add(even, odd)


@intrinsic
def has_wide_registers(_typing: Any) -> Any:
    """Whether a tile of two blocks fits in the CPU's registers."""

    def emit(context: Any, _builder: Any, _signature: Any, _args: Any) -> Any:
        return context.get_constant(types.boolean, _has(context, "avx512bw"))

    return types.boolean(), emit


@intrinsic(prefer_literal=True)
def load_sums(_typing: Any, array: Any, at: Any, blocks: Any) -> Any:
    """`array[at:at + 16 * blocks]` of int32. `blocks` is a literal."""
    vector = ir.VectorType(_I32, LANES * blocks.literal_value)

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, array, args[0], args[1], vector), align=1)

    return _Vector(vector)(array, types.intp, blocks), emit


@intrinsic
def load_weights(_typing: Any, sums: Any, array: Any, at: Any, stride: Any) -> Any:
    """A pair of int16 for each lane of `sums`: 32 from `at`, and 32 more `stride` further on."""
    block, lanes = ir.VectorType(_I16, 2 * LANES), sums.llvm_type.count

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        starts = (args[2], builder.add(args[2], args[3]))[: lanes // LANES]
        places = (_address(context, builder, array, args[1], start, block) for start in starts)
        return _join(builder, [builder.load(place, align=1) for place in places])

    return _Vector(ir.VectorType(_I16, 2 * lanes))(sums, array, types.intp, types.intp), emit


@intrinsic
def add_pair_products(_typing: Any, sums: Any, weights: Any, array: Any, at: Any) -> Any:
    """`sums + weights[0::2] * array[at] + weights[1::2] * array[at + 1]`."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        address = _address(context, builder, array, args[2], args[3], ir.VectorType(_I16, 2))
        pair = builder.load(builder.bitcast(address, _I32.as_pointer()), align=1)
        pairs = builder.bitcast(_repeat(builder, pair, args[0]), args[1].type)
        return builder.add(args[0], _pair_products(context, builder, args[1], pairs))

    return sums(sums, weights, array, types.intp), emit


@intrinsic
def store_scaled(_typing: Any, array: Any, at: Any, sums: Any, shift: Any, floor: Any) -> Any:
    """`clip(sums >> shift, floor, 32767)` as int16, from `array[at]` on."""

    def emit(context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        value = builder.ashr(args[2], _repeat(builder, args[3], args[2]))
        for order, bound in (("<", args[4]), (">", _I32(32767))):
            limit = _repeat(builder, bound, value)
            value = builder.select(builder.icmp_signed(order, value, limit), limit, value)
        narrow = ir.VectorType(_I16, value.type.count)
        address = _address(context, builder, array, args[0], args[1], narrow)
        builder.store(builder.trunc(value, narrow), address, align=1)
        return context.get_dummy_value()

    return types.void(array, types.intp, sums, types.int32, types.int32), emit
