//! Arrays, whose layout only the driver knows.

use std::fmt;

use super::region::Memory;
use super::{ArrayShape, Region, RegionMut, invalid};
use crate::order::Access;
use crate::{Context, Object, Resource, Result, Use};

/// An array, or one level of a mipmapped array. The host never touches it, so ordering its uses is all that it needs.
pub struct Array {
    /// A level shares it with the others. Each counts as the byte at its number.
    resource: Resource,
    raw: usize,
    level: usize,
    shape: ArrayShape,
    element: usize,
}

/// An array with its halved copies.
pub struct MipmappedArray {
    /// What work uses. It keeps the handles of the levels, which keep `owner`.
    resource: Resource,
    owner: Resource,
    levels: Vec<usize>,
    shape: ArrayShape,
    element: usize,
}

impl Array {
    /// Takes over an array.
    ///
    /// # Safety
    ///
    /// `raw` must be a new array of `device`, of a shape that passed `checked_dimensions`, with elements of `element`
    /// bytes. They must be written before they are read.
    #[inline]
    pub unsafe fn from_raw(context: &Context, raw: usize, shape: ArrayShape, element: usize) -> Self {
        // SAFETY: the caller vouches for the array, which the resource destroys once, after its last use.
        let resource = unsafe { Resource::new(context, raw, Some(|driver, raw| driver.array_destroy(raw)), ()) };
        Self { resource, raw, level: 0, shape, element }
    }

    /// Its kind and size.
    #[inline]
    pub fn shape(&self) -> ArrayShape {
        self.shape
    }

    /// The bytes in an element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element
    }

    /// All its elements, to read.
    #[inline]
    pub fn region(&self) -> Region<'_> {
        Region::dense(Memory::Array(self), self.element, self.shape.extent())
    }

    /// All its elements, to write.
    #[inline]
    pub fn region_mut(&mut self) -> RegionMut<'_> {
        RegionMut::lent(self.region())
    }

    /// A read or a write of all its elements.
    #[inline]
    pub fn used(&self, write: bool) -> Use<'_> {
        Use { access: Access { start: self.level, end: self.level + 1, write }, ..self.resource.reading() }
    }

    /// Drops it, and reports the error of destroying it if nothing else holds it.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.resource.close()
    }

    /// Whether they are one array, or levels of one.
    #[inline]
    pub(crate) fn shares_memory(&self, other: &Self) -> bool {
        self.resource == other.resource
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.shares_memory(other) && self.level == other.level
    }
}

impl Object for Array {
    #[inline]
    fn raw(&self) -> usize {
        self.raw
    }

    #[inline]
    fn context(&self) -> &Context {
        self.resource.context()
    }

    #[inline]
    fn in_use(&self) -> Option<Use<'_>> {
        Some(self.used(false))
    }
}

impl fmt::Debug for Array {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?} at {:#x} on {}", self.shape, self.raw, self.context())
    }
}

impl MipmappedArray {
    /// Takes over a mipmapped array, and asks `level` once for the handle of each of its `count` levels.
    ///
    /// # Safety
    ///
    /// As for [`Array::from_raw`], and `level` must give the levels of `raw`.
    #[inline]
    #[track_caller]
    pub unsafe fn from_raw(
        context: &Context,
        raw: usize,
        (shape, element, count): (ArrayShape, usize, u32),
        level: &dyn Fn(u32) -> Result<usize>,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for the handles. Each is released once, after all work and before its owner.
        unsafe {
            let owner = Resource::new(context, raw, Some(|driver, raw| driver.mipmapped_destroy(raw)), ());
            let keep = |raw| Resource::new(context, raw, Some(|driver, raw| driver.level_release(raw)), owner.clone());
            let kept = crate::base::here((0..count).map(|index| level(index).map(keep)).collect::<Result<Vec<_>>>())?;
            let levels = kept.iter().map(Resource::raw).collect();
            Ok(Self { resource: Resource::new(context, raw, None, kept), owner, levels, shape, element })
        }
    }

    /// The kind and size of its first level.
    #[inline]
    pub fn shape(&self) -> ArrayShape {
        self.shape
    }

    /// The bytes in an element.
    #[inline]
    pub fn element_size(&self) -> usize {
        self.element
    }

    /// How many levels it has.
    #[inline]
    pub fn levels(&self) -> u32 {
        self.levels.len() as u32
    }

    /// One level, which keeps the whole alive.
    #[inline]
    #[track_caller]
    pub fn level(&self, level: u32) -> Result<Array> {
        let Some(&raw) = self.levels.get(level as usize) else {
            return Err(invalid(format!("there is no level {level}: the array has {}", self.levels())));
        };
        let (resource, shape) = (self.resource.clone(), self.shape.level(level));
        Ok(Array { resource, raw, level: level as usize, shape, element: self.element })
    }

    /// A read of all its levels.
    #[inline]
    pub fn reading(&self) -> Use<'_> {
        self.resource.reading()
    }

    /// Drops it, and reports the error of waiting for its work and destroying it if nothing else holds it.
    #[inline]
    #[track_caller]
    pub fn close(self) -> Result<()> {
        self.resource.close()?;
        self.owner.close()
    }
}

impl Object for MipmappedArray {
    #[inline]
    fn raw(&self) -> usize {
        self.owner.raw()
    }

    #[inline]
    fn context(&self) -> &Context {
        self.owner.context()
    }

    #[inline]
    fn in_use(&self) -> Option<Use<'_>> {
        Some(self.reading())
    }
}

impl fmt::Debug for MipmappedArray {
    #[inline]
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} levels of {:?} at {:?}", self.levels(), self.shape, self.owner)
    }
}
