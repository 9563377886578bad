//! The element types over which one wrapper is generic.

use std::any::TypeId;

use bytemuck::Pod;

/// Tells the [`Number`] types apart. Each has the name of its type.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    U8,
    U16,
    U32,
    U64,
    Usize,
    I8,
    I16,
    I32,
    I64,
    Isize,
    F32,
    F64,
    ComplexF32,
    ComplexF64,
}

mod sealed {
    pub trait Sealed {}
}

/// An integer, a floating-point number or a complex one. Only gpubind implements it.
pub trait Number: Pod + sealed::Sealed {
    #[doc(hidden)]
    const KIND: Kind;
}

/// `f32`, `f64`, or with the feature `num-complex` a `Complex` of either.
#[diagnostic::on_unimplemented(note = "`num_complex::Complex` needs gpubind's feature `num-complex`")]
pub trait Scalar: Number + PartialEq {
    /// The type of its real part, and so of its magnitude.
    type Real: Real;

    #[doc(hidden)]
    const UNIT: Self;

    /// The nearest to a real number.
    #[doc(hidden)]
    fn rounded(value: f64) -> Self;

    #[doc(hidden)]
    fn conjugated(self) -> Self {
        self
    }
}

/// `f32` or `f64`.
pub trait Real: Scalar<Real = Self> + Into<f64> {}

/// `Complex<f32>` or `Complex<f64>`, with the feature `num-complex`.
#[diagnostic::on_unimplemented(note = "`num_complex::Complex` needs gpubind's feature `num-complex`")]
pub trait ComplexScalar: Scalar {}

macro_rules! numbers {
    ($($number:ty: $kind:ident),*) => {$(
        impl sealed::Sealed for $number {}
        impl Number for $number {
            const KIND: Kind = Kind::$kind;
        }
    )*};
}

numbers!(u8: U8, u16: U16, u32: U32, u64: U64, usize: Usize, i8: I8, i16: I16, i32: I32, i64: I64, isize: Isize);

macro_rules! precision {
    ($real:ty: $kind:ident, $complex:ident) => {
        numbers!($real: $kind);
        impl Real for $real {}
        impl Scalar for $real {
            type Real = Self;
            const UNIT: Self = 1.0;

            #[inline]
            fn rounded(value: f64) -> Self {
                value as Self
            }
        }

        #[cfg(feature = "num-complex")]
        const _: () = {
            use num_complex::Complex;

            numbers!(Complex<$real>: $complex);
            impl ComplexScalar for Complex<$real> {}
            impl Scalar for Complex<$real> {
                type Real = $real;
                const UNIT: Self = Self::new(1.0, 0.0);

                #[inline]
                fn rounded(value: f64) -> Self {
                    Self::new(value as $real, 0.0)
                }

                #[inline]
                fn conjugated(self) -> Self {
                    self.conj()
                }
            }
        };
    };
}

precision!(f32: F32, ComplexF32);
precision!(f64: F64, ComplexF64);

/// Whether `T` is a [`ComplexScalar`].
#[doc(hidden)]
pub fn is_complex<T: 'static>() -> bool {
    #[cfg(feature = "num-complex")]
    let complex = [TypeId::of::<num_complex::Complex<f32>>(), TypeId::of::<num_complex::Complex<f64>>()];
    #[cfg(not(feature = "num-complex"))]
    let complex = [];
    complex.contains(&TypeId::of::<T>())
}
