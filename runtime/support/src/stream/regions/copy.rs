//! Copies between regions.

use super::Memory;
use super::in_boxes;
use super::{ArrayShape, Endpoint, RawCopy, Region, RegionMut, Storage, invalid};
use crate::order::Reach;
use crate::stream::strays;
use crate::{Context, Driver, Error, ErrorKind, Object, Queue, Result, Use};

/// Checks a copy that `device` is to make, and gives its description, unless it is empty, and its uses.
///
/// Whoever queues it still checks that the device can reach those.
#[inline]
#[track_caller]
pub fn plan_copy<'a>(
    context: &Context,
    source: Region<'a>,
    destination: RegionMut<'a>,
) -> Result<(Option<RawCopy>, [Use<'a>; 2])> {
    let (from, to) = (source, destination.0);
    check_fit(&from, &to)?;
    let (Some((source, read)), Some((target, write))) = (from.endpoint(false), to.endpoint(true)) else {
        return Err(invalid("a graph cannot hold a borrowed slice; copy through pinned memory instead"));
    };
    if from.overlaps(&to) {
        return Err(invalid("the source and the destination of a copy overlap"));
    }
    if needs_staging(&from, &to) {
        return Err(Error::new(ErrorKind::Unsupported, "this copy between arrays takes more than a graph can record"));
    }
    let mut uses = [read, write];
    let owners = uses.map(|used| used.resource.context());
    let on_devices = [source, target].iter().all(|side| matches!(side.storage, Storage::Device | Storage::Array));
    let peers = on_devices && owners[0] != owners[1] && owners.contains(&context);
    if peers {
        uses = uses.map(|used| Use { reach: Reach::Vendor, ..used });
    }
    Ok((describe(&from, &to, peers), uses))
}

/// A copy between regions of one size, unless they are empty or one is in a slice.
#[inline]
fn describe(from: &Region<'_>, to: &Region<'_>, peers: bool) -> Option<RawCopy> {
    let by_layers = from.has_row_layers() || to.has_row_layers();
    let sides = [from.endpoint(false)?.0, to.endpoint(true)?.0];
    let [source, target] = sides.map(|side| if by_layers { side.by_slices() } else { side });
    let size = [from.row_bytes(), from.extent.height, from.extent.depth];
    (!from.extent.is_empty()).then_some(RawCopy { from: source, to: target, size, element: from.element, peers })
}

/// Makes the driver calls of a copy.
///
/// # Safety
///
/// It must be part of work that is being queued on `stream` with a read of the first region and a write of the second,
/// which have one size and do not overlap.
#[inline]
pub(super) unsafe fn issue_copy(driver: &dyn Driver, stream: usize, sides: [Region<'_>; 2], peers: bool) -> Result<()> {
    in_boxes(sides, |[from, to]| {
        // SAFETY: the caller vouches for every box.
        describe(&from, &to, peers).map_or(Ok(()), |it| unsafe { driver.copy_box(stream, &it) })
    })
}

/// Queues a copy between regions of one size, neither of which is in a slice.
#[track_caller]
pub fn copy_region<Q: Queue>(queue: &Q, source: Region<'_>, destination: RegionMut<'_>) -> Result<()> {
    let sides = [source, destination.0];
    let (copy, uses) = plan_copy(queue.context(), source, destination)?;
    let peers = copy.is_some_and(|copy| copy.peers);
    if queue.captures() && peers {
        return Err(Error::new(ErrorKind::Unsupported, "a copy between two devices cannot be captured"));
    }
    let driver = queue.context().driver();
    // SAFETY: the copy reads the first region and writes the second, which the uses cover and which do not overlap.
    unsafe {
        if queue.captures()
            && strays(queue.context(), &uses)
            && let [Some(from), Some(to)] = sides.map(|side| side.keep())
        {
            let stand_in =
                |stream| issue_copy(driver, stream, sides.map(|side| side.part([0; 3], [1; 3].into())), false);
            let work =
                move |driver: &dyn Driver, stream| issue_copy(driver, stream, [from.region(), to.region()], false);
            return queue.enqueue_apart(uses, stand_in, work);
        }
        queue.enqueue_as(crate::Work::Region, uses, |stream| issue_copy(driver, stream, sides, peers))
    }
}

/// Whether it is a copy between arrays that drivers get wrong, and so must pass through other memory.
#[inline]
pub(super) fn needs_staging(from: &Region<'_>, to: &Region<'_>) -> bool {
    let (Memory::Array(a), Memory::Array(b)) = (from.memory, to.memory) else { return false };
    // Within one layered array, CUDA takes the same layer for both sides.
    let changes_layer =
        a.shares_memory(b) && !matches!(a.shape(), ArrayShape::D3 { .. }) && from.origin[2] != to.origin[2];
    // No pitch can make up for an array being stepped by rows; see `Endpoint::by_slices`.
    let mixes_layers = from.has_row_layers() != to.has_row_layers();
    (changes_layer || mixes_layers) && !from.extent.is_empty() && !from.overlaps(to)
}

impl Endpoint {
    /// The same first row of each slice, with those as its only rows.
    ///
    /// Drivers keep the layers of a 1D array as rows, and step the other side of its copies by rows too.
    #[inline]
    fn by_slices(self) -> Self {
        let [x, y, z] = self.origin;
        match self.storage {
            Storage::Array => self,
            _ => Self { origin: [x + y * self.pitch, 0, z], pitch: self.pitch * self.rows, rows: 1, ..self },
        }
    }
}

/// Refuses a copy between two sizes.
#[inline]
#[track_caller]
pub(super) fn check_fit(from: &Region<'_>, to: &Region<'_>) -> Result<()> {
    if from.extent != to.extent {
        return Err(invalid(format!("the source is {}, but the destination is {}", from.extent, to.extent)));
    }
    to.check_element(from.element)
}

impl<'a> Region<'a> {
    /// How a driver finds it, and the use that a copy makes of it. A slice has neither.
    #[inline]
    pub(super) fn endpoint(&self, write: bool) -> Option<(Endpoint, Use<'a>)> {
        let (storage, address) = match self.memory {
            Memory::Slice(_) => return None,
            Memory::Linear(whole) if whole.is_on_device() => (Storage::Device, whole.copy_address()),
            Memory::Linear(whole) if whole.is_managed() => (Storage::Managed, whole.copy_address()),
            Memory::Linear(whole) => (Storage::Host, whole.copy_address()),
            Memory::Array(array) => (Storage::Array, array.raw()),
        };
        let used = self.copied(write)?;
        let (address, origin, (pitch, rows)) = match self.has_seams() && !self.extent.is_empty() {
            true => (address + self.row_offset(0, 0), [0; 3], self.least_steps()),
            false => (address, self.in_bytes().origin, (self.pitch, self.rows)),
        };
        let device = used.resource.context().info();
        Some((Endpoint { storage, address, origin, pitch, rows, device }, used))
    }

    /// Whether it spans several layers of a 1D array.
    #[inline]
    fn has_row_layers(&self) -> bool {
        self.extent.depth > 1
            && matches!(self.memory, Memory::Array(array) if matches!(array.shape(), ArrayShape::Layered1D { .. }))
    }

    /// Whether it may share a byte with `other`, as two handles of one mipmap level or global variable can.
    #[inline]
    fn overlaps(&self, other: &Self) -> bool {
        let grid = |region: &Self| (region.element, region.pitch, region.rows);
        let comparable = match (self.memory, other.memory) {
            (Memory::Array(a), Memory::Array(b)) if a.is(b) => true,
            (Memory::Linear(a), Memory::Linear(b)) if self.hull(a).aliases(other.hull(b)) => {
                a.copy_address() == b.copy_address() && grid(self) == grid(other)
            }
            _ => return false,
        };
        let end = |region: &Self, axis: usize| region.origin[axis] + <[usize; 3]>::from(region.extent)[axis];
        !comparable
            || (0..3).all(|axis| self.origin[axis].max(other.origin[axis]) < end(self, axis).min(end(other, axis)))
    }
}
