//! What generated C records need: bitfields, packed members and layout assertions.

/// A member of a packed record, where `#[repr(packed)]` cannot describe the whole. Read and write it by value.
#[derive(Clone, Copy)]
#[repr(C, packed)]
pub struct Unaligned<T: Copy>(pub T);

/// Stops the build unless each Rust size, alignment or offset of `record` equals the C one beside it.
#[inline]
#[doc(hidden)]
pub const fn assert_layout(record: &str, mut pairs: &[(usize, usize)]) {
    while let [(rust, c), rest @ ..] = pairs {
        assert!(*rust == *c, "{}", record);
        pairs = rest;
    }
}

/// The unsigned bitfield of `width` bits, 1 to 64, from bit `first` of little-endian `bytes`.
#[doc(hidden)]
#[inline]
pub fn get_bits(bytes: &[u8], first: usize, width: usize) -> u64 {
    (first..first + width).rev().fold(0, |value, bit| value << 1 | u64::from(bytes[bit / 8] >> (bit % 8) & 1))
}

/// Like [`get_bits`], for a signed bitfield.
#[doc(hidden)]
#[inline]
pub fn get_signed_bits(bytes: &[u8], first: usize, width: usize) -> i64 {
    (get_bits(bytes, first, width) << (64 - width)).cast_signed() >> (64 - width)
}

/// Stores the low `width` bits of `value` where [`get_bits`] reads them.
#[doc(hidden)]
#[inline]
pub fn set_bits(bytes: &mut [u8], first: usize, width: usize, value: u64) {
    for (place, bit) in (first..first + width).enumerate() {
        let byte = &mut bytes[bit / 8];
        *byte = *byte & !(1 << (bit % 8)) | u8::from(value >> place & 1 == 1) << (bit % 8);
    }
}
