//! What the driver knows of an address, or of a range of managed memory.

use gpubind_support::{AsView, Error, ErrorKind, Managed, Pod, Result, convert};
pub use gpubind_support::{MemoryLocation, RangeAttributes};

use super::{Device, MemoryType, PointerAttributes, RangeAttribute};

/// The most places that a range is asked for; a machine has fewer.
const MAX_LOCATIONS: usize = 256;

impl Device {
    /// What the driver knows of the start of `memory`, which may be any device's of this vendor, and not empty.
    #[track_caller]
    pub fn pointer_attributes<T: Pod>(&self, memory: &impl AsView<T>) -> Result<PointerAttributes> {
        let ((address, _), _) = convert::locate(&self.0, memory)?;
        // SAFETY: the memory is borrowed.
        match unsafe { self.pointer_attributes_at(address as u64)? } {
            Some(attributes) => Ok(attributes),
            None => Err(Error::new(ErrorKind::InvalidValue, "the driver does not know this memory")),
        }
    }

    /// What the driver knows of any address. That is nothing for ordinary host memory.
    ///
    /// # Safety
    ///
    /// If the address is in memory of the driver's, that is not freed before the call returns, nor its free queued.
    #[inline]
    #[track_caller]
    pub unsafe fn pointer_attributes_at(&self, address: u64) -> Result<Option<PointerAttributes>> {
        // SAFETY: the caller owes the same.
        let facts = match unsafe { self.pointer_facts(address as usize) } {
            // HIP 5 has no other way to say that it does not know an address.
            Err(error) if error.kind() == ErrorKind::InvalidValue => return Ok(None),
            facts => facts?,
        };
        let known = |address| (address != 0).then_some(address as u64);
        let Some(memory_type) = facts.is_managed.then_some(MemoryType::Managed).or(facts.memory_type) else {
            return Ok(None);
        };
        Ok(Some(PointerAttributes {
            memory_type,
            ordinal: convert::number(facts.device)?,
            device_ptr: known(facts.device_pointer),
            host_ptr: known(facts.host_pointer),
        }))
    }

    /// Sets [`syncs_memory_operations`](Self::syncs_memory_operations), as other PCI devices that reach the memory need.
    #[track_caller]
    pub fn set_syncs_memory_operations<T: Pod>(&self, memory: &impl AsView<T>, syncs: bool) -> Result<()> {
        let (_current, (_, uses)) = (self.0.enter()?, convert::locate(&self.0, memory)?);
        match convert::Piece::among(uses.into_iter()) {
            Some(piece) => convert::here(piece.set_syncs(syncs, || self.set_syncs(memory, true))),
            None => self.set_syncs(memory, syncs),
        }
    }

    /// The advice that holds for all of a range of managed memory, which must not be empty.
    #[track_caller]
    pub fn range_attributes<T: Pod>(&self, memory: &impl AsView<T, Kind = Managed>) -> Result<RangeAttributes> {
        let ((start, bytes), _) = convert::locate(&self.0, memory)?;
        convert::here(self.attributes_of_range(start, bytes))
    }

    /// The caller has borrowed the range.
    #[inline]
    fn attributes_of_range(&self, start: usize, bytes: usize) -> Result<RangeAttributes> {
        let ask = |attribute, count| {
            let mut values = vec![MemoryLocation::NOWHERE; count];
            let (room, place) = (size_of_val(values.as_slice()), values.as_mut_ptr().expose_provenance());
            // SAFETY: the range is live, and the vector has that much room.
            unsafe { self.range_attribute(attribute, start, bytes, place, room) }.map(|()| values)
        };
        let mut found = RangeAttributes::default();
        found.read_mostly = ask(RangeAttribute::ReadMostly, 1)?[0] == 1;
        found.preferred_location = MemoryLocation::numbered(ask(RangeAttribute::PreferredLocation, 1)?[0]);
        found.last_prefetch_location = MemoryLocation::numbered(ask(RangeAttribute::LastPrefetchLocation, 1)?[0]);
        found
            .accessed_by
            .extend(ask(RangeAttribute::AccessedBy, MAX_LOCATIONS)?.into_iter().filter_map(MemoryLocation::numbered));
        Ok(found)
    }
}
