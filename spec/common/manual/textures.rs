//! Making textures and surfaces, and passing them to kernels.

use gpubind_support::{self as support, Arg, AsView, Error, ErrorKind, Handle, KernelArg, OnDevice, Pod, Result, Use};

use super::arrays::element_size;
use super::{
    Array, ArrayFormat, ArrayShape, AsRegion, Device, MipmappedArray, Region, Sampler, Surface, TexelKind, TexelMemory,
    Texture, TextureView,
};

/// The memory that a [`Texture`] reads, as its driver describes it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum TextureSource {
    /// The array whose C handle, its `as_raw`, has this address.
    Array(usize),
    /// The same for a mipmapped array.
    MipmappedArray(usize),
    /// What [`Device::linear_texture`] was given.
    Linear {
        /// Where it starts.
        address: u64,
        /// The type of each channel.
        format: ArrayFormat,
        /// The channels in an element.
        channels: u32,
        /// Its size.
        bytes: usize,
    },
    /// What [`Device::pitched_texture`] was given.
    Pitched {
        /// Where it starts.
        address: u64,
        /// The type of each channel.
        format: ArrayFormat,
        /// The channels in an element.
        channels: u32,
        /// The elements in a row.
        width: usize,
        /// The rows.
        height: usize,
        /// The bytes from one row to the next.
        pitch: usize,
    },
}

impl TextureSource {
    #[inline]
    fn flatten(self) -> TexelMemory {
        let mut raw = TexelMemory::default();
        match self {
            Self::Array(array) => (raw.kind, raw.array) = (Some(TexelKind::Array), Some(array)),
            Self::MipmappedArray(array) => (raw.kind, raw.mipmap) = (Some(TexelKind::MipmappedArray), Some(array)),
            Self::Linear { address, format, channels, bytes } => {
                (raw.kind, raw.linear_address) = (Some(TexelKind::Linear), Some(address as usize));
                (raw.linear_format, raw.linear_channels, raw.linear_bytes) =
                    (Some(format), Some(channels), Some(bytes));
            }
            Self::Pitched { address, format, channels, width, height, pitch } => {
                (raw.kind, raw.address) = (Some(TexelKind::Pitch2D), Some(address as usize));
                (raw.format, raw.channels) = (Some(format), Some(channels));
                (raw.width, raw.height, raw.pitch) = (Some(width), Some(height), Some(pitch));
            }
        }
        raw
    }

    #[inline]
    fn of(raw: &TexelMemory) -> Option<Self> {
        Some(match raw.kind? {
            TexelKind::Array => Self::Array(raw.array?),
            TexelKind::MipmappedArray => Self::MipmappedArray(raw.mipmap?),
            TexelKind::Linear => Self::Linear {
                address: raw.linear_address? as u64,
                format: raw.linear_format?,
                channels: raw.linear_channels?,
                bytes: raw.linear_bytes?,
            },
            TexelKind::Pitch2D => Self::Pitched {
                address: raw.address? as u64,
                format: raw.format?,
                channels: raw.channels?,
                width: raw.width?,
                height: raw.height?,
                pitch: raw.pitch?,
            },
        })
    }
}

impl Device {
    /// A texture over a buffer or a view, whose elements are 1, 2 or 4 `channels` of `format`. Kernels fetch from it by
    /// index, unfiltered. It must start on the device's texture alignment.
    #[track_caller]
    pub fn linear_texture<T: Pod>(
        &self,
        memory: &impl AsView<T, Kind = OnDevice>,
        format: ArrayFormat,
        channels: u32,
        sampler: &Sampler,
    ) -> Result<Texture> {
        let region = Region::new(memory, [memory.as_view().len()])?;
        let element = element_size(format, channels)?;
        let (address, bytes, used) = region.texels(element)?;
        let source = TextureSource::Linear { address: address as u64, format, channels, bytes };
        self.check_sampler(sampler, 0, 1, element)?;
        check_reading(sampler, format)?;
        // SAFETY: the source is the memory of the use.
        unsafe { self.texture(source, used, sampler, None) }
    }

    /// A 2D texture over one slice of a buffer or a pitched buffer, whose elements are 1, 2 or 4 `channels` of
    /// `format`. Its start and its pitch must meet the device's alignments for textures, as those of a pitched buffer
    /// do. On HIP it must lie in one mapping of a `VirtualBuffer`, as a linear texture must.
    #[track_caller]
    pub fn pitched_texture(
        &self,
        memory: &impl AsRegion,
        format: ArrayFormat,
        channels: u32,
        sampler: &Sampler,
    ) -> Result<Texture> {
        let region = memory.as_region();
        let element = element_size(format, channels)?;
        let (address, pitch, used) = region.texels(element)?;
        let [width, height, _] = region.extent().into();
        let source = TextureSource::Pitched { address: address as u64, format, channels, width, height, pitch };
        self.check_sampler(sampler, 2, 1, element)?;
        check_reading(sampler, format)?;
        // SAFETY: the source is the memory of the use.
        unsafe { self.texture(source, used, sampler, None) }
    }

    /// Refuses what the driver would ignore for an array of this shape, number of levels and size of element.
    #[inline]
    #[track_caller]
    fn check_sampling(
        &self,
        sampler: &Sampler,
        view: Option<&TextureView>,
        array: (ArrayShape, u32, usize),
    ) -> Result<()> {
        let (shape, levels, element) = array;
        let (axes, layers) = match shape {
            ArrayShape::D1 { .. } => (1, 1),
            ArrayShape::D3 { .. } => (3, 1),
            ArrayShape::Layered1D { layers, .. } => (1, layers),
            ArrayShape::Layered2D { layers, .. } => (2, layers),
            _ => (2, 1),
        };
        self.check_sampler(sampler, axes, levels, element)?;
        view.map_or(Ok(()), |view| self.check_view(view, levels, layers))
    }

    /// # Safety
    ///
    /// `source` must be what `used` reads, and any `view` must fit it.
    #[inline]
    #[track_caller]
    unsafe fn texture(
        &self,
        source: TextureSource,
        used: Use<'_>,
        sampler: &Sampler,
        view: Option<&TextureView>,
    ) -> Result<Texture> {
        // SAFETY: the use holds the memory, the core checks that it is this device's, and the caller vouches for the
        // rest.
        unsafe {
            let create = || match view {
                Some(view) => self.create_viewed_texture(&source.flatten(), sampler, view),
                None => self.create_texture(&source.flatten(), sampler),
            };
            support::Texture::new(&self.0, used, &create).map(Texture)
        }
    }
}

/// Drivers scale small integers by default and their runtimes do not, and a kernel that expects the other reads garbage.
#[inline]
#[track_caller]
fn check_reading(sampler: &Sampler, format: ArrayFormat) -> Result<()> {
    let is_small = matches!(format, ArrayFormat::U8 | ArrayFormat::I8 | ArrayFormat::U16 | ArrayFormat::I16);
    if !is_small || sampler.flags().is_some() || sampler.filter() == Some(super::FilterMode::Linear) {
        return Ok(());
    }
    let message = format!(
        "say how {format:?} elements are read: `with_flags(SamplerFlags::READ_AS_INTEGER)` for integers, or \
         `with_flags(SamplerFlags::empty())` for floating-point numbers up to 1"
    );
    Err(gpubind_support::Error::new(gpubind_support::ErrorKind::InvalidValue, message))
}

impl Array {
    /// A texture over it. A setting that the driver would ignore is `Unsupported`.
    #[inline]
    #[track_caller]
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture> {
        self.device().check_sampling(sampler, None, (self.shape(), 1, self.0.element_size()))?;
        if let Ok(descriptor) = self.descriptor() {
            check_reading(sampler, descriptor.format)?;
        }
        // SAFETY: the source is this array.
        unsafe { self.device().texture(TextureSource::Array(self.0.raw()), self.0.used(false), sampler, None) }
    }

    /// A texture that reads it in another format, or only some of its layers.
    ///
    /// # Safety
    ///
    /// The view's format must have elements, or blocks, of the array's element size, and be one that the vendor has:
    /// HIP has no block formats. Its sizes, levels and layers must be the array's. Drivers do not promise to check
    /// that.
    #[inline]
    #[track_caller]
    pub unsafe fn texture_with_view(&self, sampler: &Sampler, view: &TextureView) -> Result<Texture> {
        self.device().check_sampling(sampler, Some(view), (self.shape(), 1, self.0.element_size()))?;
        // SAFETY: the source is this array, and the caller vouches for the view.
        unsafe { self.device().texture(TextureSource::Array(self.0.raw()), self.0.used(false), sampler, Some(view)) }
    }

    /// A surface over it. It must have [`ArrayFlags::SURFACE`](super::ArrayFlags::SURFACE).
    #[inline]
    #[track_caller]
    pub fn surface(&self) -> Result<Surface> {
        // SAFETY: the surface is over this array, which is live.
        unsafe { support::Surface::new(&self.0, &|| self.device().create_surface(self.0.raw())).map(Surface) }
    }
}

impl MipmappedArray {
    /// A texture over all its levels. `sampler` needs normalized coordinates, and a last level.
    #[inline]
    #[track_caller]
    pub fn texture(&self, sampler: &Sampler) -> Result<Texture> {
        self.device().check_sampling(sampler, None, (self.shape(), self.levels(), self.0.element_size()))?;
        // SAFETY: the source is this array.
        unsafe { self.device().texture(TextureSource::MipmappedArray(self.0.raw()), self.0.reading(), sampler, None) }
    }

    /// A texture that reads it in another format, or only some of its levels and layers.
    ///
    /// # Safety
    ///
    /// As for [`Array::texture_with_view`].
    #[inline]
    #[track_caller]
    pub unsafe fn texture_with_view(&self, sampler: &Sampler, view: &TextureView) -> Result<Texture> {
        self.device().check_sampling(sampler, Some(view), (self.shape(), self.levels(), self.0.element_size()))?;
        let source = TextureSource::MipmappedArray(self.0.raw());
        // SAFETY: the source is this array, and the caller vouches for the view.
        unsafe { self.device().texture(source, self.0.reading(), sampler, Some(view)) }
    }
}

impl Texture {
    /// Asks the driver for the memory that it reads.
    #[inline]
    #[track_caller]
    pub fn source(&self) -> Result<TextureSource> {
        match TextureSource::of(&self.texel_memory()?) {
            Some(source) => Ok(source),
            None => Err(Error::new(ErrorKind::Unsupported, "the driver describes the memory in an unknown way")),
        }
    }

    /// The number that a kernel gets. One that finds it in memory needs the texture as an
    /// [`Indirect`](super::Indirect).
    #[inline]
    pub fn device_handle(&self) -> u64 {
        self.0.raw() as u64
    }
}

impl Surface {
    /// The number that a kernel gets; see [`Texture::device_handle`].
    #[inline]
    pub fn device_handle(&self) -> u64 {
        self.0.raw() as u64
    }
}

// SAFETY: it borrows the texture, which holds the memory that it names.
unsafe impl KernelArg for &Texture {
    #[inline]
    fn arg(&self) -> Arg<'_> {
        self.0.arg()
    }
}

// SAFETY: it borrows the surface, which holds the array that it names.
unsafe impl KernelArg for &Surface {
    #[inline]
    fn arg(&self) -> Arg<'_> {
        self.0.arg(false)
    }
}

// SAFETY: it borrows the surface mutably, which holds the array that it names.
unsafe impl KernelArg for &mut Surface {
    #[inline]
    fn arg(&self) -> Arg<'_> {
        self.0.arg(true)
    }
}
