//! What the pinned target makes of the primitive types.

use super::Primitive;

/// The size and alignment of a primitive, in bytes.
pub fn width(primitive: Primitive) -> u64 {
    use Primitive::*;
    match primitive {
        Void => 0,
        Bool | Char | SChar | UChar | I8 | U8 => 1,
        Short | UShort | I16 | U16 => 2,
        Int | UInt | I32 | U32 | Float => 4,
        Long | ULong | LongLong | ULongLong | I64 | U64 | ISize | USize | Double => 8,
    }
}

/// Whether an integer is signed; `None` for what is no integer.
pub fn is_signed(primitive: Primitive) -> Option<bool> {
    use Primitive::*;
    match primitive {
        Void | Bool | Float | Double => None,
        Char | SChar | Short | Int | Long | LongLong | I8 | I16 | I32 | I64 | ISize => Some(true),
        UChar | UShort | UInt | ULong | ULongLong | U8 | U16 | U32 | U64 | USize => Some(false),
    }
}

/// Whether both hold the same values in the same bits. Plain `char` has either sign, depending on the target.
pub fn same(a: Primitive, b: Primitive) -> bool {
    match (is_signed(a), is_signed(b)) {
        (Some(x), Some(y)) => width(a) == width(b) && (x == y || a == Primitive::Char || b == Primitive::Char),
        _ => a == b,
    }
}

/// The value of an integer type that has the low bits of `value`.
pub fn wrap(integer: Primitive, value: i128) -> i128 {
    let unused = 128 - 8 * width(integer).max(1);
    if is_signed(integer) == Some(true) {
        value << unused >> unused
    } else {
        ((value << unused).cast_unsigned() >> unused).cast_signed()
    }
}
