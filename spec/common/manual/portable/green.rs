//! Green contexts. The vendors' types differ in what they hold, so these hold one or the other.

use std::any::Any;
use std::fmt;

use gpubind_support::{Result, convert};

use super::{Device, Event, SplitFlags, Stream};

/// Some of a device's multiprocessors, which AMD calls compute units. It only describes them, and reserves nothing.
#[derive(Clone)]
#[doc(alias("CUdevResource", "hipDevResource"))]
pub struct Multiprocessors(Units);

/// A part of a device: the kernels on its streams run on its multiprocessors only.
///
/// It shares the device's buffers, modules and events, and lasts as long as its streams.
#[derive(Clone)]
#[doc(alias("CUgreenCtx", "hipExecutionCtx_t"))]
pub struct GreenContext(Context);

/// Defines `$inner`, which holds either vendor's `$name`, and what `$name` has through it.
macro_rules! of_either_vendor {
    ($name:ident, $inner:ident) => {
        #[derive(Clone)]
        #[allow(clippy::large_enum_variant, reason = "a program has only a few")]
        enum $inner {
            #[cfg(feature = "cuda")]
            Cuda(crate::cuda::$name),
            #[cfg(feature = "hip")]
            Hip(crate::hip::$name),
        }

        #[cfg(feature = "cuda")]
        impl From<crate::cuda::$name> for $name {
            #[inline]
            fn from(own: crate::cuda::$name) -> Self {
                Self($inner::Cuda(own))
            }
        }

        #[cfg(feature = "hip")]
        impl From<crate::hip::$name> for $name {
            #[inline]
            fn from(own: crate::hip::$name) -> Self {
                Self($inner::Hip(own))
            }
        }

        impl fmt::Debug for $name {
            #[inline]
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                either!($inner, &self.0, |this| this.fmt(f))
            }
        }
    };
}

/// Gives `$body` the vendor's value that `$value` holds.
macro_rules! either {
    ($inner:ident, $value:expr, |$this:ident| $body:expr) => {
        match $value {
            #[cfg(feature = "cuda")]
            $inner::Cuda($this) => $body,
            #[cfg(feature = "hip")]
            $inner::Hip($this) => $body,
        }
    };
}

/// Returns `$body`, with `$value` and each `$other` as the types of their one vendor.
macro_rules! forward {
    ($value:expr, |$this:ident $(, $other:ident)*| $body:expr) => {{
        #[cfg(feature = "cuda")]
        if let Some($this) = $value.as_cuda() $(&& let Some($other) = $other.as_cuda())* {
            return $body;
        }
        #[cfg(feature = "hip")]
        if let Some($this) = $value.as_hip() $(&& let Some($other) = $other.as_hip())* {
            return $body;
        }
        Err(convert::mixed_backends())
    }};
}

of_either_vendor!(Multiprocessors, Units);
of_either_vendor!(GreenContext, Context);

fn divided<M: Into<Multiprocessors>>(
    (parts, rest): (Vec<M>, Option<M>),
) -> (Vec<Multiprocessors>, Option<Multiprocessors>) {
    (parts.into_iter().map(Into::into).collect(), rest.map(Into::into))
}

impl Multiprocessors {
    /// The same object as a [`cuda::Multiprocessors`](crate::cuda::Multiprocessors), if it is one.
    #[inline]
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&crate::cuda::Multiprocessors> {
        either!(Units, &self.0, |this| <dyn Any>::downcast_ref(this))
    }

    /// The same object as a [`hip::Multiprocessors`](crate::hip::Multiprocessors), if it is one.
    #[inline]
    #[cfg(feature = "hip")]
    pub fn as_hip(&self) -> Option<&crate::hip::Multiprocessors> {
        either!(Units, &self.0, |this| <dyn Any>::downcast_ref(this))
    }

    /// How many there are. Where an AMD device pairs its units, `MultiprocessorCount` counts pairs and this does not.
    #[inline]
    pub fn count(&self) -> u32 {
        either!(Units, &self.0, |this| this.count())
    }

    /// Splits off at most `groups` equal groups of at least `at_least` each, and gives them with the rest, if any.
    ///
    /// To split a part again, make a green context of it and ask that for its
    /// [`multiprocessors`](GreenContext::multiprocessors). On HIP, splitting those of a stream or of a context that has
    /// several parts is `Unsupported`.
    #[inline]
    #[track_caller]
    pub fn split(&self, groups: u32, at_least: u32, flags: SplitFlags) -> Result<(Vec<Self>, Option<Self>)> {
        either!(Units, &self.0, |this| this.split(groups, at_least, flags).map(divided))
    }

    /// Like [`split`](Self::split), into groups of exactly these sizes, which the device must allow. A size of 0 takes
    /// as many as can be had.
    #[inline]
    #[track_caller]
    pub fn split_into(&self, sizes: &[u32]) -> Result<(Vec<Self>, Option<Self>)> {
        either!(Units, &self.0, |this| this.split_into(sizes).map(divided))
    }
}

impl Device {
    /// All its multiprocessors, to [`split`](Multiprocessors::split) among green contexts.
    #[inline]
    #[track_caller]
    pub fn multiprocessors(&self) -> Result<Multiprocessors> {
        forward!(self, |this| this.multiprocessors().map(Into::into))
    }

    /// Creates a green context of `parts`, which come from one split of this device's multiprocessors.
    ///
    /// On CUDA a capture may refuse it.
    #[inline]
    #[track_caller]
    pub fn green_context(&self, parts: &[Multiprocessors]) -> Result<GreenContext> {
        let parts = Parts(parts);
        forward!(self, |this, parts| this.green_context(&parts).map(Into::into))
    }
}

/// A list that is a vendor's if each of its elements is.
struct Parts<'a>(&'a [Multiprocessors]);

impl Parts<'_> {
    #[inline]
    #[cfg(feature = "cuda")]
    fn as_cuda(&self) -> Option<Vec<crate::cuda::Multiprocessors>> {
        self.0.iter().map(|part| part.as_cuda().cloned()).collect()
    }

    #[inline]
    #[cfg(feature = "hip")]
    fn as_hip(&self) -> Option<Vec<crate::hip::Multiprocessors>> {
        self.0.iter().map(|part| part.as_hip().cloned()).collect()
    }
}

impl Stream {
    /// The multiprocessors on which its kernels run. HIP tells only their number.
    #[inline]
    #[track_caller]
    pub fn multiprocessors(&self) -> Result<Multiprocessors> {
        forward!(self, |this| this.multiprocessors().map(Into::into))
    }
}

impl GreenContext {
    /// The same object as a [`cuda::GreenContext`](crate::cuda::GreenContext), if it is one.
    #[inline]
    #[cfg(feature = "cuda")]
    pub fn as_cuda(&self) -> Option<&crate::cuda::GreenContext> {
        either!(Context, &self.0, |this| <dyn Any>::downcast_ref(this))
    }

    /// The same object as a [`hip::GreenContext`](crate::hip::GreenContext), if it is one.
    #[inline]
    #[cfg(feature = "hip")]
    pub fn as_hip(&self) -> Option<&crate::hip::GreenContext> {
        either!(Context, &self.0, |this| <dyn Any>::downcast_ref(this))
    }

    /// A number that no other context of its vendor has had in this process.
    #[inline]
    #[track_caller]
    pub fn id(&self) -> Result<u64> {
        either!(Context, &self.0, |this| this.id())
    }

    /// Its multiprocessors, which can be [`split`](Multiprocessors::split) further.
    #[inline]
    #[track_caller]
    pub fn multiprocessors(&self) -> Result<Multiprocessors> {
        either!(Context, &self.0, |this| this.multiprocessors().map(Into::into))
    }

    /// Creates a stream whose kernels run on this context's multiprocessors. A graph that is replayed on it need not
    /// be confined to them.
    #[inline]
    #[track_caller]
    pub fn stream(&self) -> Result<Stream> {
        self.stream_with_priority(0)
    }

    /// Like [`stream`](Self::stream), with a priority as for [`Device::stream_with_priority`].
    #[inline]
    #[track_caller]
    pub fn stream_with_priority(&self, priority: i32) -> Result<Stream> {
        either!(Context, &self.0, |this| this.stream_with_priority(priority).map(Into::into))
    }

    /// Records `event` behind the work of all its streams. A capture may refuse it.
    #[inline]
    #[track_caller]
    pub fn record(&self, event: &Event) -> Result<()> {
        forward!(self, |this, event| this.record(event))
    }

    /// Makes the later work of its streams wait for `event`. On HIP a stream that is created afterwards does not wait.
    #[inline]
    #[track_caller]
    pub fn wait(&self, event: &Event) -> Result<()> {
        forward!(self, |this, event| this.wait(event))
    }

    /// Drops it, and reports the error that dropping it would ignore. It lives on with any clone or stream.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        either!(Context, self.0, |this| this.close())
    }
}
