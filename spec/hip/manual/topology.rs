//! The links between AMD's devices, and the compute units within one.

use gpubind_support::{Error, ErrorKind, Result};

use super::{Device, DeviceAttribute, Stream};

const WORD: usize = u32::BITS as usize;

/// What joins two devices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum LinkType {
    /// HyperTransport.
    HyperTransport,
    /// QuickPath Interconnect.
    Qpi,
    /// PCI Express.
    Pcie,
    /// InfiniBand.
    InfiniBand,
    /// AMD's Infinity Fabric.
    Xgmi,
    /// Another kind, by HSA's number for it.
    Other(u32),
}

impl Device {
    /// The kind of link to `peer`, and the number of hops on the way.
    #[inline]
    #[track_caller]
    pub fn link_to(&self, peer: &Device) -> Result<(LinkType, u32)> {
        use LinkType::*;
        let (kind, hops) = self.raw_link(peer)?;
        // The numbers are HSA's, which HIP's headers do not have.
        let known = [HyperTransport, Qpi, Pcie, InfiniBand, Xgmi];
        Ok((known.get(kind as usize).copied().unwrap_or(Other(kind)), hops))
    }

    /// Creates a stream whose kernels run only on these compute units, which are counted from 0 up to
    /// [`DeviceAttribute::MultiprocessorCount`]. Unlike other streams, it runs in turns with the null stream.
    #[inline]
    #[track_caller]
    pub fn stream_on_units(&self, units: &[usize]) -> Result<Stream> {
        let count = usize::try_from(self.attribute(DeviceAttribute::MultiprocessorCount)?).unwrap_or(0);
        // The library would take a mask without a unit of the device for all of them.
        if units.is_empty() || units.iter().any(|unit| *unit >= count) {
            let message = format!("a stream needs some of the {count} compute units, and no others");
            return Err(Error::new(ErrorKind::InvalidValue, message));
        }
        let mut mask = vec![0; count.div_ceil(WORD)];
        units.iter().for_each(|unit| mask[unit / WORD] |= 1 << (unit % WORD));
        let raw = self.create_masked_stream(&mask)?;
        // SAFETY: the stream is new, and the call that made it entered the device.
        Ok(Stream(unsafe { gpubind_support::Stream::from_raw(&self.0, raw, true) }))
    }
}

impl Stream {
    /// The compute units on which its kernels may run, in ascending order.
    #[inline]
    #[track_caller]
    pub fn compute_units(&self) -> Result<Vec<usize>> {
        let mask = self.unit_mask()?;
        Ok((0..mask.len() * WORD).filter(|unit| mask[unit / WORD] >> (unit % WORD) & 1 == 1).collect())
    }
}
