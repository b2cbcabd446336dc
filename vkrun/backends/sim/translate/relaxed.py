"""`mediump` as phones compute it, in 16 bits. Most other devices ignore it and keep 32."""

from vkrun.backends.sim.translate.context import Context
from vkrun.backends.sim.translate.types import Type, real
from vkrun.backends.sim.translate.values import Result, Scalar, each_scalar

_HALF = real(16)


def narrowed(t: Context, result: Result, declared: Type) -> Result:
    number = declared.number

    def narrow(scalar: Scalar) -> Scalar:
        if number.is_real:
            data = t.decoded(t.encoded(scalar.data, _HALF), _HALF).resize(number.held_as)
        else:
            data = scalar.data.resize("i16").resize(number.held_as, number.signed)
        return Scalar(data, scalar.origin, scalar.mask)

    return each_scalar(narrow, result) if number and number.width == 32 else result
