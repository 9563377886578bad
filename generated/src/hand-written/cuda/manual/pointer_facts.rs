//! What CUDA tells of an address.

use gpubind_support::{Result, Use};

use super::sys::{self, CUmemorytype, CUpointer_attribute};
use super::{Device, MemoryType, PointerFacts, reviewed};

impl Device {
    #[inline]
    #[track_caller]
    pub(crate) unsafe fn pointer_facts(&self, address: usize) -> Result<PointerFacts> {
        let mut attributes = [
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_IS_MANAGED,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_DEVICE_POINTER,
            CUpointer_attribute::CU_POINTER_ATTRIBUTE_HOST_POINTER,
        ];
        // A narrower answer lands in the low bytes, since CUDA runs only on little-endian hosts.
        let mut answers = [0usize; 5];
        let mut places = answers.each_mut().map(|answer| std::ptr::from_mut(answer).cast());
        let _current = self.0.enter()?;
        // SAFETY: each attribute has a place of its own, and none is wider than a pointer.
        unsafe { reviewed::raw_pointer_facts(&mut attributes, places.as_mut_ptr(), address)? };
        let [memory_type, managed, device, device_pointer, host_pointer] = answers;
        let memory_type = match sys::CUmemorytype_enum(memory_type as _) {
            CUmemorytype::CU_MEMORYTYPE_DEVICE => Some(MemoryType::Device),
            CUmemorytype::CU_MEMORYTYPE_HOST => Some(MemoryType::Host),
            _ => None,
        };
        Ok(PointerFacts { memory_type, is_managed: managed != 0, device: device as i32, device_pointer, host_pointer })
    }

    #[track_caller]
    pub(crate) unsafe fn as_exportable<'a>(
        &self,
        uses: impl Iterator<Item = Use<'a>>,
        work: impl FnOnce() -> Result<bool>,
    ) -> Result<bool> {
        let _current = self.0.enter()?;
        // The driver speaks only of its own way to export, which pages lack.
        Ok(gpubind_support::convert::Piece::among(uses).is_some_and(|piece| piece.is_paged()) || work()?)
    }
}
