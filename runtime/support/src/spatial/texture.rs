//! Texture and surface objects, which hold the memory that they give kernels.

use super::region::Memory;
use super::{Array, Region, invalid};
use crate::device::resource_handle;
use crate::order::{Access, Held, Reach};
use crate::{Arg, Destructor, Device, Error, ErrorKind, Flaws, Handle, Resource, Result, Use};

/// A texture object. A launch that is given it reads its memory.
pub struct Texture {
    resource: Resource,
    memory: Held,
}

/// A surface object. A launch that is given it reads or writes its array.
pub struct Surface {
    resource: Resource,
    memory: Held,
}

resource_handle!(Texture);
resource_handle!(Surface);

/// Makes an object over `memory`, which it keeps until it is destroyed.
///
/// # Safety
///
/// `create` must give a new object of the current device that reaches only `memory`, and that `destroy` ends.
#[inline]
#[track_caller]
unsafe fn bind(
    device: &Device,
    memory: Use<'_>,
    create: &dyn Fn() -> Result<usize>,
    destroy: Destructor,
) -> Result<(Resource, Held)> {
    let memory = Use { reach: Reach::Owner, ..memory };
    memory.check(device)?;
    let raw = crate::convert::here(create())?;
    // SAFETY: the caller vouches for the object.
    Ok((unsafe { Resource::new(device, raw, Some(destroy), memory.resource.clone()) }, memory.hold()))
}

impl Texture {
    /// Makes a texture over memory of `device`.
    ///
    /// # Safety
    ///
    /// `create` must give a new texture object of `device` that reaches only what `memory` reads.
    #[inline]
    #[track_caller]
    pub unsafe fn new(device: &Device, memory: Use<'_>, create: &dyn Fn() -> Result<usize>) -> Result<Self> {
        // SAFETY: the caller vouches for the texture.
        let (resource, memory) = unsafe { bind(device, memory, create, |driver, raw| driver.texture_destroy(raw))? };
        Ok(Self { resource, memory })
    }

    /// It as the argument of a kernel.
    #[inline]
    pub fn arg(&self) -> Arg<'_> {
        Arg::handle::<Self>(self.raw() as u64, [self.in_use(), Some(self.memory.as_use())])
    }
}

impl Surface {
    /// Makes a surface over an array.
    ///
    /// # Safety
    ///
    /// `create` must give a new surface object over that array.
    #[inline]
    #[track_caller]
    pub unsafe fn new(array: &Array, create: &dyn Fn() -> Result<usize>) -> Result<Self> {
        let (device, memory) = (array.device(), array.used(false));
        // SAFETY: the caller vouches for the surface.
        let (resource, memory) = unsafe { bind(device, memory, create, |driver, raw| driver.surface_destroy(raw))? };
        Ok(Self { resource, memory })
    }

    /// It as the argument of a kernel that may `write` through it.
    #[inline]
    pub fn arg(&self, write: bool) -> Arg<'_> {
        let memory = self.memory.as_use();
        let memory = Use { access: Access { write, ..memory.access }, ..memory };
        Arg::handle::<Self>(self.raw() as u64, [self.in_use(), Some(memory)])
    }
}

impl<'a> Region<'a> {
    /// The address and the pitch at which a texture with elements of `element` bytes finds it, and that texture's use.
    #[inline]
    #[doc(hidden)]
    #[track_caller]
    pub fn texels(&self, element: usize) -> Result<(usize, usize, Use<'a>)> {
        self.check_element(element)?;
        // Kernels index a texture with an `int`, and drivers keep only 32 bits of its sizes.
        let pitch = if self.extent.height > 1 { self.pitch } else { self.pitch / element };
        if self.extent.width.max(self.extent.height).max(pitch) > i32::MAX as usize {
            return Err(invalid(format!("a texture's width, height and pitch must each be at most {}", i32::MAX)));
        }
        match self.memory {
            Memory::Linear(whole) if self.hull(whole).crosses_mappings(Flaws::REGIONS_END_AT_MAPPINGS) => {
                let message = "this vendor's textures must lie in one mapping; grow the buffer to its size in one step";
                Err(Error::new(ErrorKind::Unsupported, message))
            }
            Memory::Linear(whole) if whole.is_on_device() && self.extent.depth == 1 && !self.extent.is_empty() => {
                Ok((self.hull(whole).address(), self.pitch, self.hull(whole).addressed(false)))
            }
            _ => Err(invalid("such a texture needs one slice of a device's own buffer, with at least one element")),
        }
    }
}
