//! What a node holds, and the work of each kind of node taken apart into that and into numbers for the driver.

use std::any::{Any, type_name};
use std::ffi::c_void;
use std::sync::{Arc, Mutex};

use bytemuck::Pod;

use super::ledger::Step;
use super::{Graph, invalid};
use crate::memory::check_lengths;
use crate::order::{Access, Held};
use crate::process::{self, lock};
use crate::spatial::{RawCopy, Region, RegionMut, Rows, plan_copy, plan_rows};
use crate::{
    Device, Error, ErrorKind, Event, Function, Handle, KernelArgs, LaunchConfig, Resource, Result, Use, Uses, View,
    ViewMut, launch,
};

/// One thing that a node keeps alive.
#[derive(Clone)]
pub struct Part(Kind);

#[derive(Clone)]
enum Kind {
    Use(Held),
    Event(Event, Held),
    /// A private copy of an embedded graph, and its history.
    Child(Arc<Graph>, Arc<[Step]>),
    Data(#[expect(dead_code, reason = "it is only kept alive")] Arc<dyn Any + Send + Sync>),
}

type Closure = Mutex<Box<dyn FnMut() + Send>>;

impl From<Use<'_>> for Part {
    #[inline]
    fn from(used: Use<'_>) -> Self {
        Self(Kind::Use(used.hold()))
    }
}

impl Part {
    /// Host memory that the node's parameters point to. A driver may read it for as long as the node has them.
    pub fn data(data: impl Any + Send + Sync) -> Self {
        Self(Kind::Data(Arc::new(data)))
    }

    /// The event of a node that records it or waits for it.
    #[inline]
    pub fn event(event: &Event) -> Self {
        Self(Kind::Event(event.clone(), event.clone().into_resource().reading().hold()))
    }

    /// A launch: the address of the array that points at each argument.
    #[track_caller]
    pub fn launch(function: &Function, config: &LaunchConfig, args: &impl KernelArgs) -> Result<(usize, Vec<Self>)> {
        launch::check(function, args)?;
        let values = launch::copies(args);
        Self::check_work(config.grid.x.min(config.grid.y).min(config.grid.z) as usize)?;
        function.device().enter()?;
        function.device().driver().check_launch_capture()?;
        // SAFETY: the kernel is held, and its device is current.
        unsafe { function.device().driver().check_block(function.raw(), config)? };
        let pointers: Vec<usize> = values.iter().map(|value| value.as_ptr() as usize).chain([0]).collect();
        let (address, uses) = (pointers.as_ptr() as usize, launch::Lent(Some(function.running()), args).listed());
        Ok((address, uses.into_iter().map(Self::from).chain([Self::data((pointers, values))]).collect()))
    }

    /// A copy: the address of the source, that of the destination, and the bytes.
    #[track_caller]
    pub fn copy<T: Pod, A, B>(
        source: View<'_, T, A>,
        destination: ViewMut<'_, T, B>,
    ) -> Result<([usize; 3], [Self; 2])> {
        check_lengths(source.len(), destination.len())?;
        let (from, to) = (source.span(), destination.span());
        Self::check_work(from.bytes)?;
        if from.aliases(to) {
            return Err(invalid("a node cannot copy memory onto itself".to_owned()));
        }
        Ok(([from.copy_address(), to.copy_address(), to.bytes], [from.copied(false).into(), to.copied(true).into()]))
    }

    /// A fill: the address, the size of a word and the number of words; and the word.
    #[track_caller]
    pub fn fill<T: Pod, K>(destination: ViewMut<'_, T, K>, value: T) -> Result<([usize; 3], u32, Self)> {
        let (span, bytes) = (destination.span(), bytemuck::bytes_of(&value));
        Self::check_work(span.bytes)?;
        // The widest word, so that an update to another value is least likely to change the node's shape.
        let width = [4, 2, 1].into_iter().find(|&width| (bytes.len() | span.address()).is_multiple_of(width));
        let width = width.unwrap_or(1);
        if bytes[width..] != bytes[..bytes.len() - width] {
            let (name, remedy) = (type_name::<T>(), "capture the fill, and add that graph as a child");
            return Err(invalid(format!(
                "this `{name}` does not repeat every {width} bytes, as a node needs; {remedy}"
            )));
        }
        let word = bytes[..width].iter().rfold(0, |word, &byte| word << 8 | u32::from(byte));
        Ok(([span.address(), width, span.bytes / width], word, span.addressed(true).into()))
    }

    /// A copy between regions.
    #[inline]
    #[track_caller]
    pub fn copy_region(
        device: &Device,
        source: Region<'_>,
        destination: RegionMut<'_>,
    ) -> Result<(RawCopy, [Self; 2])> {
        match plan_copy(device, source, destination)? {
            (None, _) => Err(no_work()),
            (Some(copy), _) if copy.peers => {
                Err(Error::new(ErrorKind::Unsupported, "a node cannot copy a region between two devices"))
            }
            (Some(copy), uses) => Ok((copy, uses.map(Self::from))),
        }
    }

    /// A fill of a region.
    #[inline]
    #[track_caller]
    pub fn fill_region(destination: RegionMut<'_>, value: &[u8]) -> Result<(Rows, Self)> {
        match plan_rows(destination, value)? {
            (Some(rows), used) => Ok((rows, used.into())),
            (None, _) => Err(no_work()),
        }
    }

    /// A closure: the address of a C function, and that of its argument.
    #[inline]
    pub fn closure(device: &Device, closure: Box<dyn FnMut() + Send>) -> ([usize; 2], Self) {
        #[inline]
        unsafe extern "C" fn run(closure: *mut c_void) {
            // SAFETY: every launch of the node uses the resource that keeps the closure.
            let closure = unsafe { &*closure.cast::<Closure>() };
            process::restricted(|| process::contained(|| lock(closure)()));
        }
        let closure: Arc<Closure> = Arc::new(Mutex::new(closure));
        let address = Arc::as_ptr(&closure) as usize;
        // SAFETY: it has nothing to release.
        let resource = unsafe { Resource::new(device, address, None, closure) };
        ([run as *const () as usize, address], resource.reading().into())
    }

    /// An embedded graph as it is now: the handle of a copy that nothing else can change.
    #[inline]
    #[track_caller]
    pub fn child(graph: &Graph) -> Result<(usize, Vec<Self>)> {
        let copy = graph.try_clone()?;
        let ledger = lock(&copy.ledger);
        // Some drivers reach for the first and the last node of a child without looking whether it has any.
        Self::check_work(ledger.nodes.iter().flatten().count())?;
        ledger.check_races()?;
        let (mut uses, history) = (ledger.uses(), ledger.history.as_slice().into());
        drop(ledger);
        uses.push(copy.resource.reading().hold());
        let raw = copy.raw();
        Ok((raw, uses.into_iter().map(Kind::Use).chain([Kind::Child(Arc::new(copy), history)]).map(Self).collect()))
    }

    /// Refuses a node whose amount of work is 0, as drivers do less clearly.
    #[inline]
    #[track_caller]
    pub fn check_work(amount: usize) -> Result<()> {
        if amount == 0 { Err(no_work()) } else { Ok(()) }
    }

    /// Refuses what `device` cannot reach.
    #[track_caller]
    pub(super) fn gather(device: &Device, parts: impl Iterator<Item = Self>) -> Result<Vec<Self>> {
        let parts: Vec<Self> = parts.collect();
        device.enter()?;
        for held in parts.iter().filter_map(Self::held) {
            held.as_use().check(device)?;
        }
        Ok(parts)
    }

    #[inline]
    pub(super) fn held(&self) -> Option<&Held> {
        match &self.0 {
            Kind::Use(held) | Kind::Event(_, held) => Some(held),
            Kind::Child(..) | Kind::Data(_) => None,
        }
    }

    #[inline]
    pub(super) fn as_event(&self) -> Option<&Event> {
        if let Kind::Event(event, _) = &self.0 { Some(event) } else { None }
    }

    #[inline]
    pub(super) fn as_child(&self) -> Option<(&Arc<Graph>, &Arc<[Step]>)> {
        if let Kind::Child(graph, history) = &self.0 { Some((graph, history)) } else { None }
    }

    /// The history of the graph that a node embeds.
    #[inline]
    pub(super) fn history(parts: &[Self]) -> Option<&Arc<[Step]>> {
        parts.iter().find_map(Self::as_child).map(|(_, history)| history)
    }

    #[inline]
    pub(super) fn accesses(parts: &[Self]) -> impl Iterator<Item = (usize, Access)> {
        parts.iter().filter_map(Self::held).map(Held::key).map(|(resource, access, _)| (resource, access))
    }
}

#[inline]
#[track_caller]
fn no_work() -> Error {
    invalid("a node must have work to do; use `add_empty` for none".to_owned())
}
