//! The handles that roles make, for which it is enough to destroy each after its children and its queued uses.

use std::any::Any;
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::thread::{self, ThreadId};

use crate::process::{Close, Closing};
use crate::{Current, Destructor, Device, Handle, Resource, Result, Use};

/// Which threads may use an [`Owned`] handle. The marker gives it its `Send` and `Sync`.
pub trait Threads {
    /// Whether it must be destroyed on the thread that made it.
    const LOCAL: bool = false;
}

/// The marker of a handle that stays on its thread.
pub struct OneThread(PhantomData<*mut ()>);
/// The marker of a handle that can move between threads.
pub struct OneThreadAtATime(PhantomData<Cell<()>>);
/// The marker of a handle that threads can share.
pub struct AnyThread;

impl Threads for OneThread {
    const LOCAL: bool = true;
}
impl Threads for OneThreadAtATime {}
impl Threads for AnyThread {}

/// A C handle, which is destroyed with its last clone or child.
pub struct Owned<T>(Inner, PhantomData<T>);

#[derive(Clone)]
enum Inner {
    /// Queued work may use it.
    OnDevice(Resource),
    OnHost(Arc<Closing<State>>),
}

struct State {
    raw: usize,
    destroy: fn(usize) -> Result<()>,
    thread: Option<ThreadId>,
    _parents: Parents,
    home: Option<Device>,
}

struct Parents(#[expect(dead_code, reason = "they are only kept alive")] Vec<Box<dyn Any>>);

// SAFETY: the parents are only ever dropped, and `Owned::new` vouches that they may be wherever the handle is.
unsafe impl Send for Parents {}
// SAFETY: a shared reference gives no access to them.
unsafe impl Sync for Parents {}

impl<T: Threads> Owned<T> {
    /// Takes a handle over. If it has a `home`, that device is made current for each call on it.
    ///
    /// # Safety
    ///
    /// `raw` is alive, needs nothing but `home` and `parents`, and is ended by either form of `destroy`. Unless `T` is
    /// [`OneThread`], the handle and the parents may be used and dropped on any thread.
    pub unsafe fn new(
        raw: usize,
        (destroy, release): (fn(usize) -> Result<()>, Destructor),
        home: Option<&Device>,
        parents: Vec<Box<dyn Any>>,
    ) -> Self {
        let (thread, parents) = (T::LOCAL.then(|| thread::current().id()), Parents(parents));
        let inner = match home {
            // SAFETY: the caller vouches for the handle, on any thread.
            Some(home) if !T::LOCAL => Inner::OnDevice(unsafe { Resource::new(home, raw, Some(release), parents) }),
            _ => Inner::OnHost(Arc::new(Closing::new(State {
                raw,
                destroy,
                thread,
                _parents: parents,
                home: home.cloned(),
            }))),
        };
        Self(inner, PhantomData)
    }

    /// Drops this clone, and reports the error of destroying the handle if it was the last.
    #[track_caller]
    pub fn close(self) -> Result<()> {
        match self.0 {
            Inner::OnDevice(resource) => resource.close(),
            Inner::OnHost(state) => Closing::close(state),
        }
    }
}

impl<T> Owned<T> {
    /// The C handle.
    pub fn raw(&self) -> usize {
        match &self.0 {
            Inner::OnDevice(resource) => resource.raw(),
            Inner::OnHost(state) => state.raw,
        }
    }
}

impl Close for State {
    #[inline]
    fn close(self) -> Result<()> {
        // What is dropped inside a host callback is closed on another thread, which a local handle must never see.
        let strayed = self.thread.is_some_and(|thread| thread != thread::current().id());
        let destroy = || {
            let _current = self.home.as_ref().map(|home| home.current()).transpose()?;
            (self.destroy)(self.raw)
        };
        let outcome = if strayed { Ok(()) } else { destroy() };
        if strayed || outcome.is_err() {
            // The handle is still alive, so its parents must stay too.
            std::mem::forget(self);
        }
        outcome
    }
}

impl<T> Clone for Owned<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> fmt::Debug for Owned<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.raw())
    }
}

/// What a wrapper from roles needs of any handle, the core's or not.
pub trait AtHome {
    /// The device that it belongs to, if any.
    fn home(&self) -> Option<&Device>;

    /// The use that keeps it alive for as long as queued work needs it, if queued work can.
    fn kept_alive(&self) -> Option<Use<'_>>;

    /// Makes that device current for a call, or refuses where the driver may not be called.
    #[inline]
    #[track_caller]
    fn enter_home(&self) -> Result<Option<Current>> {
        match self.home() {
            Some(device) => device.enter().map(Some),
            None => Ok(None),
        }
    }
}

impl<H: Handle> AtHome for H {
    fn home(&self) -> Option<&Device> {
        Some(self.device())
    }

    fn kept_alive(&self) -> Option<Use<'_>> {
        self.in_use()
    }
}

impl<T> AtHome for Owned<T> {
    fn home(&self) -> Option<&Device> {
        match &self.0 {
            Inner::OnDevice(resource) => Some(Device::of(resource.context())),
            Inner::OnHost(state) => state.home.as_ref(),
        }
    }

    fn kept_alive(&self) -> Option<Use<'_>> {
        match &self.0 {
            Inner::OnDevice(resource) => Some(resource.reading()),
            Inner::OnHost(_) => None,
        }
    }
}
