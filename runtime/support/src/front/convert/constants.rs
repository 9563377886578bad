//! Enums and flags, converted by name: a constant's number depends on the loaded release.

use crate::{Error, ErrorKind, Library, Result};

/// A C integer type. Only the bits count, since an enum is signed on one target and unsigned on another.
pub trait Integer: Copy + PartialEq {
    /// The low bits of `value`.
    fn wrap(value: i64) -> Self;
    /// The number, with its sign extended.
    fn widen(self) -> i64;
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Integer for $integer {
            fn wrap(value: i64) -> Self {
                value as Self
            }

            fn widen(self) -> i64 {
                self as i64
            }
        }
    )*};
}

integers!(i8 u8 i16 u16 i32 u32 i64 u64 isize usize);

/// A C constant, with its value on each span of releases.
pub struct Constant {
    name: &'static str,
    spans: &'static [u64],
    values: &'static [i64],
    /// The span and the value, if it has just one. Otherwise the span is empty.
    only: (u64, i64),
}

impl Constant {
    /// `values` has an entry for each of `spans`.
    #[inline]
    pub const fn new(name: &'static str, spans: &'static [u64], values: &'static [i64]) -> Self {
        assert!(spans.len() == values.len());
        let only = if let ([span], [value]) = (spans, values) { (*span, *value) } else { (0, 0) };
        Self { name, spans, values, only }
    }

    /// Its value on the loaded release.
    #[inline(always)]
    #[track_caller]
    pub fn value<T: Integer>(&self, library: &Library) -> Result<T> {
        // Most have one value, for which the search compiles to a test.
        match self.only {
            (span, value) if library.applicable(&[span]).is_some() => Ok(T::wrap(value)),
            _ => self.search(library).map(T::wrap),
        }
    }

    #[inline(never)]
    #[track_caller]
    fn search(&self, library: &Library) -> Result<i64> {
        Ok(self.values[library.select(self.name, self.spans)?])
    }
}

/// The constants behind the members of a Rust enum or set of flags, in the members' order.
pub struct Table {
    /// The library that they belong to.
    pub library: &'static Library,
    /// The Rust type.
    pub name: &'static str,
    /// The constants.
    pub constants: &'static [Constant],
}

impl Table {
    /// The C value of the variant at `index`.
    #[inline]
    #[track_caller]
    pub fn variant<T: Integer>(&self, index: usize) -> Result<T> {
        self.constants[index].value(self.library)
    }

    /// The one of `variants` that a C value stands for.
    #[track_caller]
    pub fn variant_of<T: Integer, V: Copy>(&self, raw: T, variants: &[V]) -> Result<V> {
        match self.present().find(|(_, value)| T::wrap(*value) == raw) {
            Some((index, _)) => Ok(variants[index]),
            None => {
                let message = format!("{} gave {}, which is no `{}`", self.library.name(), raw.widen(), self.name);
                Err(Error::new(ErrorKind::Unsupported, message))
            }
        }
    }

    /// The C value of the flags whose positions are set in `bits`.
    #[track_caller]
    pub fn flags<T: Integer>(&self, bits: impl Into<u64>) -> Result<T> {
        let (bits, mut raw) = (bits.into(), 0);
        for index in (0..u64::BITS as usize).filter(|index| bits >> index & 1 == 1) {
            let Some(constant) = self.constants.get(index) else {
                return Err(super::invalid(format!("bit {index} is no flag of `{}`", self.name)));
            };
            raw |= constant.value::<i64>(self.library)?;
        }
        Ok(T::wrap(raw))
    }

    /// The positions of the flags that are set in a C value.
    pub fn flags_of<T: Integer, B: Integer>(&self, raw: T) -> B {
        let is_set = |(_, value): &(usize, i64)| *value != 0 && T::wrap(raw.widen() & value) == T::wrap(*value);
        B::wrap(self.present().filter(is_set).fold(0, |bits, (index, _)| bits | 1 << index))
    }

    /// The position and value of each constant that the loaded release has.
    #[inline]
    fn present(&self) -> impl Iterator<Item = (usize, i64)> {
        let value = |constant: &Constant| Some(constant.values[self.library.applicable(constant.spans)?]);
        self.constants.iter().enumerate().filter_map(move |(index, constant)| Some((index, value(constant)?)))
    }
}
