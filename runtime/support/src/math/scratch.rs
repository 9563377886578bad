//! The floating-point types of the libraries, and device memory for single values of them.

use bytemuck::Pod;

use crate::process::Shelf;
use crate::{Buffer, Result, Stream};

/// Two elements of each [`Real`] type on a device, through which a library passes single values.
#[derive(Debug)]
pub struct Scratch {
    pairs: Shelf<Option<(Buffer<f32>, Buffer<f64>)>>,
    stream: Stream,
}

impl Scratch {
    /// Allocates them.
    #[inline]
    #[track_caller]
    pub fn new(stream: &Stream) -> Result<Self> {
        let scratch = Self { pairs: Shelf::default(), stream: stream.clone() };
        crate::base::here(crate::process::aside(|| scratch.lend::<f32, _>(|_| Ok(())))).map(|()| scratch)
    }

    /// Lends two of one type. Threads that call at once each get their own.
    #[track_caller]
    pub fn lend<T: Real, R>(&self, work: impl FnOnce(&mut Buffer<T>) -> Result<R>) -> Result<R> {
        crate::process::check()?;
        work(T::pick(match &mut *self.pairs.take() {
            Some(both) => both,
            none => none.insert(crate::process::aside(|| {
                Ok::<_, crate::Error>((self.stream.zeros(2)?, self.stream.zeros(2)?))
            })?),
        }))
    }
}

/// `f32` or `f64`.
pub trait Real: Pod + Into<f64> + sealed::Sealed {}

mod sealed {
    use crate::Buffer;

    pub trait Sealed: Sized {
        fn pick(both: &mut (Buffer<f32>, Buffer<f64>)) -> &mut Buffer<Self>;
    }

    impl Sealed for f32 {
        #[inline]
        fn pick(both: &mut (Buffer<f32>, Buffer<f64>)) -> &mut Buffer<Self> {
            &mut both.0
        }
    }

    impl Sealed for f64 {
        #[inline]
        fn pick(both: &mut (Buffer<f32>, Buffer<f64>)) -> &mut Buffer<Self> {
            &mut both.1
        }
    }
}

impl Real for f32 {}
impl Real for f64 {}

/// The number 1.
pub fn one<T: Real>() -> T {
    match Precision::of::<T>() {
        Precision::Single => bytemuck::pod_read_unaligned(&1f32.to_ne_bytes()),
        Precision::Double => bytemuck::pod_read_unaligned(&1f64.to_ne_bytes()),
    }
}

/// Which [`Real`] type a call is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// `f32`.
    Single,
    /// `f64`.
    Double,
}

impl Precision {
    /// That of `T`.
    pub fn of<T: Real>() -> Self {
        if size_of::<T>() == size_of::<f64>() { Self::Double } else { Self::Single }
    }
}
