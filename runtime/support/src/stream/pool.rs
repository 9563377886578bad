//! Memory pools, and allocation in a stream's order.

use std::collections::HashMap;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, Weak};

use bytemuck::Pod;

use crate::base::invalid;
use crate::context::{ContextSet, Slot};
use crate::memory::{Allocation, IpcHandle, IpcKind, Kind, size, with_room, with_room_for};
use crate::order::{Backing, Progress, Recycler, Remains, Timeline, resource_object};
use crate::process::lock;
use crate::{Buffer, Context, Destructor, Driver, Error, ErrorKind, Object, Queue, Resource, Result, Stream};

/// Where a pool comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PoolOrigin {
    /// It is the device's own, and is never destroyed.
    Default,
    /// This process created it.
    Created,
    /// Another process did, so it cannot allocate.
    Imported,
}

/// A pool of device memory. Its buffers keep it alive.
#[derive(Clone)]
pub struct MemoryPool {
    resource: Resource,
    grants: Arc<ContextSet>,
    origin: PoolOrigin,
    limit: Option<Arc<Limit>>,
}

/// Gives a pool's unused memory back, if it has taken more than so many bytes.
type Shrink = fn(&MemoryPool, usize) -> Result<()>;

/// A limit on a pool's size that its driver does not know of.
struct Limit {
    most: usize,
    used: AtomicUsize,
    shrink: Shrink,
}

/// The bytes of one buffer, which count against a limit until this is dropped.
struct Share(Arc<Limit>, usize);

impl Share {
    #[inline]
    #[track_caller]
    fn take(limit: &Arc<Limit>, bytes: usize) -> Result<Self> {
        let more = |used: usize| used.checked_add(bytes).filter(|sum| *sum <= limit.most);
        match limit.used.fetch_update(Ordering::SeqCst, Ordering::SeqCst, more) {
            Ok(_) => Ok(Self(Arc::clone(limit), bytes)),
            Err(used) => {
                let message = format!("{bytes} bytes do not fit a pool of {}, with {used} in use", limit.most);
                Err(Error::new(ErrorKind::OutOfMemory, message))
            }
        }
    }
}

impl Drop for Share {
    #[inline]
    fn drop(&mut self) {
        self.0.used.fetch_sub(self.1, Ordering::SeqCst);
    }
}

resource_object!(MemoryPool);

/// What a device knows of its pools.
#[derive(Default)]
struct Pools {
    default_grants: Arc<ContextSet>,
    /// It is locked while the driver is told of it, or is asked for it.
    current: Mutex<Arc<Selection>>,
    /// Where pools reuse blocks early, the place in a stream at which the block at each address is freed. It is noted
    /// before the free is queued, so whoever gets that block next finds it here.
    frees: Mutex<HashMap<usize, (Weak<Timeline>, u64)>>,
}

impl Slot for Pools {
    #[inline]
    fn index() -> usize {
        2
    }

    #[inline]
    fn new() -> Self {
        Self::default()
    }
}

/// The current pool at some time.
#[derive(Default)]
struct Selection {
    /// `None` for the default one.
    pool: Option<MemoryPool>,
    /// Whoever has this one so keeps every later pool too.
    next: OnceLock<Arc<Selection>>,
}

/// Marks memory that a stream can free, and holds its pool unless that is the default one.
struct Pooled(Option<Resource>, #[expect(dead_code, reason = "it is only dropped")] Option<Share>);

impl MemoryPool {
    /// Takes over a pool, and destroys it in the end unless it is the default one.
    ///
    /// # Safety
    ///
    /// `raw` must be a pool of `device`'s own memory, of this origin, that nothing else destroys.
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, origin: PoolOrigin) -> Self {
        let (release, grants) = match origin {
            PoolOrigin::Default => (None, Arc::clone(&context.slot::<Pools>().default_grants)),
            _ => (Some(<dyn Driver>::pool_destroy as Destructor), Arc::default()),
        };
        // SAFETY: the caller vouches for the pool.
        Self { resource: unsafe { Resource::new(context, raw, release, ()) }, grants, origin, limit: None }
    }

    /// Keeps the buffers of a new pool to `most` bytes in all. `shrink` is called after each allocation.
    #[inline]
    #[must_use]
    pub fn limited(self, most: usize, shrink: Shrink) -> Self {
        Self { limit: Some(Arc::new(Limit { most, used: AtomicUsize::new(0), shrink })), ..self }
    }

    /// Lets work on `peer` use its buffers, once `grant` has succeeded.
    ///
    /// # Safety
    ///
    /// `grant` must let `peer` read and write all of the pool's memory.
    #[track_caller]
    pub unsafe fn grant(&self, peer: &Context, grant: impl FnOnce() -> Result<()>) -> Result<()> {
        self.context().check_vendor(peer)?;
        let _current = self.context().enter()?;
        if peer != self.context() {
            grant()?;
            self.grants.set(peer, true);
        }
        Ok(())
    }

    /// Waits for the work on one of its buffers, and has `export` describe the memory at its address.
    #[track_caller]
    pub fn export<T: Pod>(
        &self,
        buffer: &Buffer<T>,
        export: impl FnOnce(usize) -> Result<[u8; 64]>,
    ) -> Result<IpcHandle> {
        match pool_of(&buffer.allocation.resource) {
            Some(Pooled(Some(pool), _)) if *pool == self.resource => {
                IpcHandle::of(IpcKind::Pooled, buffer.view().span(), export)
            }
            _ => Err(invalid("the buffer is not from this pool, or the pool is the default one")),
        }
    }

    /// The buffer that `import` finds from the driver's part of `handle`.
    ///
    /// # Safety
    ///
    /// `import` must give the initialised memory that `handle` names, which `DriverCalls::free` ends.
    #[track_caller]
    pub unsafe fn import<T: Pod>(
        &self,
        handle: &IpcHandle,
        import: impl FnOnce([u8; 64]) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        if self.origin != PoolOrigin::Imported {
            return Err(invalid("only an imported pool can import a buffer"));
        }
        let backing = Backing { grants: Arc::clone(&self.grants), owner: Box::new(self.resource.clone()) };
        // SAFETY: the caller vouches for the memory.
        unsafe { handle.buffer(self.context(), IpcKind::Pooled, (<dyn Driver>::free, backing), import) }
    }

    /// Refuses a pool that cannot allocate for `device`, and gives `None` for the default one.
    #[inline]
    #[track_caller]
    fn for_allocation(&self, context: &Context) -> Result<Option<&Self>> {
        self.resource.reading().check(context)?;
        match self.origin {
            PoolOrigin::Default => Ok(None),
            PoolOrigin::Created => Ok(Some(self)),
            PoolOrigin::Imported => Err(invalid("an imported pool cannot allocate")),
        }
    }
}

#[inline]
fn pool_of(memory: &Resource) -> Option<&Pooled> {
    memory.kept::<Backing>()?.owner.downcast_ref()
}

impl MemoryPool {
    /// Keeps it as the current one, once `select` has told the driver.
    #[track_caller]
    pub(crate) fn select(&self, context: &Context, select: impl FnOnce() -> Result<()>) -> Result<()> {
        let mut selection = Arc::new(Selection { pool: self.for_allocation(context)?.cloned(), next: OnceLock::new() });
        let _current = context.enter()?;
        let mut current = lock(&context.slot::<Pools>().current);
        select()?;
        current.next.get_or_init(|| Arc::clone(&selection));
        // The old one is dropped after the lock, since that waits for its work.
        std::mem::swap(&mut *current, &mut selection);
        Ok(())
    }

    /// The current one, whose handle `ask` gives.
    #[track_caller]
    pub(crate) fn current(context: &Context, ask: impl FnOnce() -> Result<usize>) -> Result<Self> {
        let _current = context.enter()?;
        // SAFETY: the device is open, and that is its default pool.
        let default =
            unsafe { Self::from_raw(context, context.driver().default_pool(context.raw())?, PoolOrigin::Default) };
        let current = lock(&context.slot::<Pools>().current);
        let raw = ask()?;
        match current.pool.iter().chain([&default]).find(|pool| pool.raw() == raw) {
            Some(pool) => Ok(pool.clone()),
            None => Err(Error::new(ErrorKind::InvalidState, "the current pool was set outside gpubind")),
        }
    }
}

impl Stream {
    /// A buffer from `pool`, which `allocate` queues given the stream and a size in bytes.
    ///
    /// # Safety
    ///
    /// `allocate` is work for [`Queue::enqueue`] that queues only that.
    /// No element may be read before it is written.
    #[track_caller]
    pub unsafe fn uninit_in<T: Pod>(
        &self,
        pool: &MemoryPool,
        len: usize,
        allocate: impl FnMut(usize, usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller owes the same.
        unsafe { self.uninit_pooled(Some(pool), len, allocate) }
    }

    /// The same, zeroed.
    ///
    /// # Safety
    ///
    /// `allocate` is as for [`uninit_in`](Self::uninit_in).
    #[track_caller]
    pub unsafe fn zeros_in<T: Pod>(
        &self,
        pool: &MemoryPool,
        len: usize,
        allocate: impl FnMut(usize, usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the work, and the buffer is zeroed.
        self.zero_new(unsafe { self.uninit_pooled(Some(pool), len, allocate)? })
    }

    /// The same, from the current pool.
    ///
    /// # Safety
    ///
    /// `allocate` is as for [`uninit_in`](Self::uninit_in).
    #[track_caller]
    pub unsafe fn zeros_pooled<T: Pod>(
        &self,
        len: usize,
        allocate: impl FnMut(usize, usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        // SAFETY: the caller vouches for the work, and the buffer is zeroed.
        self.zero_new(unsafe { self.uninit_pooled(None, len, allocate)? })
    }

    /// # Safety
    ///
    /// As for [`uninit_in`](Self::uninit_in), where `None` is the current pool.
    #[track_caller]
    unsafe fn uninit_pooled<T: Pod>(
        &self,
        pool: Option<&MemoryPool>,
        len: usize,
        mut allocate: impl FnMut(usize, usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let (context, _current) = (self.context(), self.context().enter()?);
        if self.captures() {
            // SAFETY: the caller owes the same.
            return unsafe { self.uninit(len) };
        }
        if let Some(pool) = pool {
            // SAFETY: the caller owes the same.
            return unsafe { self.uninit_from(pool.for_allocation(context)?, len, &mut allocate) };
        }
        // The driver picks the pool, and may block. So the choice is not locked meanwhile, but checked afterwards.
        loop {
            let selection = Arc::clone(&lock(&context.slot::<Pools>().current));
            // SAFETY: the caller owes the same. A buffer that may be another pool's is freed while that is kept.
            let buffer = unsafe { self.uninit_from(selection.pool.as_ref(), len, &mut allocate)? };
            if Arc::ptr_eq(&selection, &lock(&context.slot::<Pools>().current)) {
                return Ok(buffer);
            }
            buffer.close()?;
        }
    }

    /// # Safety
    ///
    /// As for [`uninit_in`](Self::uninit_in), where `None` is the default pool.
    #[track_caller]
    unsafe fn uninit_from<T: Pod>(
        &self,
        pool: Option<&MemoryPool>,
        len: usize,
        allocate: &mut dyn FnMut(usize, usize) -> Result<usize>,
    ) -> Result<Buffer<T>> {
        let (context, bytes) = (self.context(), size::<T>(len)?);
        let grants = Arc::clone(pool.map_or(&context.slot::<Pools>().default_grants, |pool| &pool.grants));
        let limited = pool.and_then(|pool| pool.limit.clone().map(|limit| (pool.clone(), limit)));
        let share = match &limited {
            Some((_, limit)) => Some(with_room(context, || Share::take(limit, bytes))?),
            None => None,
        };
        let backing = Backing { grants, owner: Box::new(Pooled(pool.map(|pool| pool.resource.clone()), share)) };
        let mut queue = || {
            let mut start = 0;
            let work = |stream| allocate(stream, bytes).map(|address| start = address);
            // SAFETY: an allocation touches only its pool.
            unsafe { self.enqueue(pool.and_then(Object::in_use), work) }.map(|()| start)
        };
        // SAFETY: the memory is new, has room for `len` elements, and the caller initialises it.
        let buffer: Buffer<T> = unsafe {
            let mut memory = match bytes {
                0 => Resource::new(context, 0, None, backing),
                _ => Resource::recycled(
                    context,
                    with_room_for(context, Some(bytes), &mut queue)?,
                    (&RECYCLER, 0),
                    None,
                    backing,
                ),
            };
            memory.weigh(false, 0);
            let start = memory.raw();
            Buffer::new(Allocation::at(memory, Kind::Granted, start), len)
        };
        let freed = lock(&context.slot::<Pools>().frees).remove(&buffer.allocation.resource.raw());
        // A timeline that is gone has been waited for.
        if let Some((timeline, number)) = freed
            && let Some(timeline) = timeline.upgrade()
        {
            self.timeline().trace_wait(
                &timeline,
                number,
                buffer.allocation.resource.raw(),
                crate::order::Access::whole(true),
            );
            self.timeline().wait_for(&timeline, number)?;
        }
        // The memory exists only from this place in the stream on, so that counts as its first write.
        // SAFETY: nothing is queued.
        unsafe { self.enqueue([buffer.allocation.resource.writing()], |_| Ok(()))? };
        if let Some((pool, limit)) = limited {
            crate::base::here((limit.shrink)(&pool, limit.most))?;
        }
        Ok(buffer)
    }

    /// Has `free` queue the release of a pool's buffer, given the stream and the address. Any other is closed.
    ///
    /// # Safety
    ///
    /// `free` is work for [`Queue::enqueue`] that queues only that.
    #[track_caller]
    pub unsafe fn free<T: Pod>(&self, buffer: Buffer<T>, free: impl FnOnce(usize, usize) -> Result<()>) -> Result<()> {
        if self.captures() {
            return Ok(());
        }
        let mut memory = buffer.allocation.resource;
        // A wait for one of its words has a clone, so it is freed like one that is dropped.
        if memory.has_flag(crate::order::WATCHED) {
            return Ok(());
        }
        let alone = memory.is_unique() && memory.raw() != 0;
        let Some(Pooled(pool, _)) = pool_of(&memory).filter(|_| alone) else {
            return memory.close();
        };
        let work = |stream| {
            note_free(self.timeline(), memory.raw());
            free(stream, memory.raw())
        };
        let uses = [memory.writing()].into_iter().chain(pool.as_ref().map(Resource::reading));
        // SAFETY: the release follows every use, and nothing else holds the memory to make another.
        unsafe { self.enqueue(uses, work)? };
        memory.surrender();
        Ok(())
    }
}

/// Notes that the work which is being queued frees a block, if another stream could get that too early.
#[inline]
fn note_free(timeline: &Arc<Timeline>, address: usize) {
    if timeline.context().info().pools_reuse_early {
        let mut frees = lock(&timeline.context().slot::<Pools>().frees);
        if frees.len() == frees.capacity() {
            frees.retain(|_, (timeline, number)| timeline.upgrade().is_some_and(|it| it.completed() < *number));
            let pending = frees.len();
            frees.reserve(pending);
        }
        frees.insert(address, (Arc::downgrade(timeline), timeline.end() + 1));
    }
}

/// As a static, it would have its functions compiled for programs that use no pool.
const RECYCLER: Recycler = Recycler { keep: None, take: free_in_order, release: free_apart };

/// Queues the free of a dropped buffer on the stream that has all of its work.
#[inline]
fn free_in_order(Remains { context, raw, tracker, kept, .. }: Remains<'_>) -> bool {
    let mut busy = tracker.work().filter(|(timeline, number)| *number > timeline.completed()).map(|(it, _)| it);
    let (first, last) = (busy.next(), tracker.work().last().map(|(timeline, _)| timeline));
    // Whoever got an idle block early would wait for the stream's later work.
    let idle = last.filter(|it| !context.info().pools_reuse_early || it.end() <= it.completed());
    let Some(timeline) = first.or(idle).filter(|it| it.context() == context && it.is_free()) else { return false };
    let Some(Pooled(pool, _)) = kept.downcast_ref::<Backing>().and_then(|it| it.owner.downcast_ref()) else {
        return false;
    };
    let work = || {
        note_free(timeline, raw);
        // SAFETY: the free follows every use. The stream is open, since closing it begins with its turn.
        unsafe { context.driver().free_pooled(timeline.raw_if_open()?, raw) }
    };
    busy.all(|other| Arc::ptr_eq(other, timeline))
        && timeline.submit(pool.as_ref().map(Resource::reading), work).is_ok()
}

/// Frees on a stream of its own, so that nothing else is waited for. After an ordinary free, CUDA counts the memory as used.
///
/// # Safety
///
/// No work uses the memory, and its device is current.
#[inline]
unsafe fn free_apart(Remains { context, raw, .. }: Remains<'_>) -> Result<()> {
    let driver = context.driver();
    let stream = driver.stream_create(0)?;
    // SAFETY: the stream is new, and is destroyed once. The caller vouches for the memory.
    unsafe {
        let freed = driver.free_pooled(stream, raw).and_then(|()| driver.stream_synchronize(stream));
        freed.and(driver.stream_destroy(stream))
    }
}
