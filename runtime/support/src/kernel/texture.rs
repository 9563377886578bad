//! Texture and surface objects, which hold the memory that they give kernels.

use crate::base::invalid;
use crate::order::resource_object;
use crate::order::{Access, Held, Reach};
use crate::shaped::{Array, Memory, Region};
use crate::{Arg, Context, Destructor, Error, ErrorKind, Flaws, Object, Resource, Result, Use};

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

resource_object!(Texture);
resource_object!(Surface);

/// Makes an object over `memory`, which it keeps until it is destroyed.
///
/// # Safety
///
/// `create` must give a new object of the current device that reaches only `memory`, and that `destroy` ends.
#[inline]
#[track_caller]
unsafe fn bind(
    context: &Context,
    memory: Use<'_>,
    create: &dyn Fn() -> Result<usize>,
    destroy: Destructor,
) -> Result<(Resource, Held)> {
    let memory = Use { reach: Reach::Owner, ..memory };
    memory.check(context)?;
    let raw = crate::base::here(create())?;
    // SAFETY: the caller vouches for the object.
    Ok((unsafe { Resource::new(context, raw, Some(destroy), memory.resource.clone()) }, memory.hold()))
}

impl Texture {
    /// Makes a texture over memory of `device`.
    ///
    /// # Safety
    ///
    /// `create` must give a new texture object of `device` that reaches only what `memory` reads.
    #[inline]
    #[track_caller]
    pub unsafe fn new(context: &Context, memory: Use<'_>, create: &dyn Fn() -> Result<usize>) -> Result<Self> {
        // SAFETY: the caller vouches for the texture.
        let (resource, memory) = unsafe { bind(context, memory, create, |driver, raw| driver.texture_destroy(raw))? };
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
        let (context, memory) = (array.context(), array.used(false));
        // SAFETY: the caller vouches for the surface.
        let (resource, memory) = unsafe { bind(context, memory, create, |driver, raw| driver.surface_destroy(raw))? };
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
