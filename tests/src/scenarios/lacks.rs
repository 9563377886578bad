//! The one list of what a release or a device may lack. A scenario that skips for any other reason fails.
//!
//! Each entry goes by the release's number or by the driver's own word. None goes by an error of gpubind's, since a
//! wrong refusal would then hide itself.

use std::error::Error;
use std::fmt;

use gpubind::portable::{Device, DeviceAttribute as Attribute};
use gpubind::{cuda, cudart, hip};

use super::rig::Rig;
use crate::needs::Outcome;
use crate::{bridge, large};

type Release = (u32, u32);

const ALWAYS: Release = (0, 0);
const NEVER: Release = (u32::MAX, 0);
const NO_PEER: &str = "no second device is a peer of the first";
const NO_IMAGES: &str = "the device has no texture hardware";
/// The status of both vendors for what is not supported.
const NOT_SUPPORTED: i64 = 801;

/// Something that a scenario needs.
#[derive(Clone, Copy)]
pub struct Need {
    /// What `GPUBIND_REQUIRE` calls it.
    name: &'static str,
    rules: &'static [Rule],
}

#[derive(Clone, Copy)]
enum Rule {
    /// The first release of HIP, and of CUDA, that has it.
    Since(Release, Release),
    /// The first release of AMD's own runtime that has it. The simulators and the bridge always do.
    AmdSince(Release),
    /// The least value of an attribute of a real device. The simulators always have it.
    Says(Attribute, i32),
    /// A question, and what it means if the answer is no.
    Asks(fn(&Rig) -> Outcome<bool>, &'static str),
}

macro_rules! list {
    ($($(#[$doc:meta])* $need:ident $name:literal: $($rule:expr),+;)*) => {
        #[allow(missing_docs, reason = "most names say it")]
        impl Need {
            $($(#[$doc])* pub const $need: Self = {
                use Rule::*;
                Self { name: $name, rules: &[$($rule),+] }
            };)*
        }
    };
}

list! {
    SECOND_DEVICE "two-devices": Asks(has_second_device, "this machine has one");
    PEER_ACCESS "peers": Asks(|rig| Ok(has_second_device(rig)? && rig.device.can_access_peer(&Device::new(1)?)?), NO_PEER);
    /// Room for sizes past 32 bits.
    LARGE_MEMORY "large-memory": Asks(|rig| large::fits(&rig.device), large::TOO_LITTLE);
    /// All of a device's memory, which tests that run beside it would then lack.
    WHOLE_DEVICE "whole-device": Asks(|_| Ok(std::env::var_os("GPUBIND_ALONE").is_some()), "`GPUBIND_ALONE` is not set");
    /// Opening a buffer in the process that exported it.
    OWN_IMPORTS "own-imports": Asks(|rig| Ok(rig.sim.is_some() || rig.pick(false, true)), "AMD's runtime refuses them");
    /// Arrays, textures and surfaces.
    IMAGES "images": Asks(has_images, NO_IMAGES);
    MIPMAPS "mipmaps": Asks(has_images, NO_IMAGES), AmdSince((7, 14)),
        Asks(|rig| Ok(rig.pick(false, true) || !bridge::is_loaded()), "the bridge does not forward them");
    /// The host may use managed memory while the device works.
    CONCURRENT_MANAGED "managed": Says(Attribute::ConcurrentManagedAccess, 1);
    COOPERATIVE_LAUNCH "cooperative": Since((5, 7), ALWAYS), Says(Attribute::CooperativeLaunch, 1);
    /// Clusters, tensor maps and fence domains.
    HOPPER "sm_90": Since(NEVER, (12, 0)), Says(Attribute::ComputeCapabilityMajor, 9);
    MULTICAST "multicast": Since(NEVER, (12, 1)), Says(Attribute::MulticastSupported, 1);
    DMA_BUF "dma-buf": Says(Attribute::DmaBufSupported, 1);
    CHECKPOINTS "checkpoints": Since(NEVER, (12, 8)), Asks(has_checkpoints, "the driver refuses them");
    CUDART "cudart": Asks(|_| Ok(cudart::library().is_available()), "it is not installed");

    /// AMD's runtime used to abort the process.
    SURVIVING_A_FAULT "faults": AmdSince((7, 0));
    /// AMD's runtime takes a cache preference, and forgets it.
    CACHE_PREFERENCE "cache-preference": AmdSince(NEVER);
    /// AMD's linker takes only SPIR-V, and hiprtc makes none.
    LINKER "linker": Since((6, 4), ALWAYS), AmdSince(NEVER);

    STREAM_WORDS "stream-words": Since((5, 3), ALWAYS);
    LAUNCH_CAPTURE "launch-capture": Since((5, 4), ALWAYS);
    LAUNCH_OPTIONS "launch-options": Since((7, 0), ALWAYS);
    EARLY_START "early-start": Since(NEVER, (12, 9));
    /// CUDA 12.8 added the last option of a launch.
    A_MISSING_LAUNCH_OPTION "old-release": Asks(|rig| Ok(release(rig)? < (12, 8)), "this one has every option");
    /// Memory nodes, user objects, DOT files, uploads, and nodes that are off.
    GRAPH_EXTRAS "graph-extras": Since((5, 7), ALWAYS);
    KERNEL_NODE_ATTRIBUTES "node-attributes": Since((6, 2), ALWAYS);
    /// Nodes that write words or use semaphores, and the flags of an executable graph.
    LATE_GRAPH_NODES "late-graph-nodes": Since((6, 4), ALWAYS);
    HOST_STUBS "host-stubs": Since((6, 2), NEVER);
    LIBRARIES "libraries": Since((7, 1), (12, 0));
    KERNEL_LISTS "kernel-lists": Since((7, 1), (12, 4));
    LIBRARY_VARIABLES "library-variables": Since((7, 14), (12, 0));
    ARRAY_REQUIREMENTS "array-requirements": Since((7, 14), ALWAYS);
    PARAMETER_INFO "parameter-info": Since((7, 14), (12, 4));
    POINTER_SETTINGS "pointer-settings": Since((5, 7), ALWAYS);
    POOL_LIMITS "pool-limits": Since((6, 2), (12, 2));
    BATCHED_COPIES "batched-copies": Since((7, 1), (12, 8));
    BATCHED_PREFETCH "batched-prefetch": Since((7, 14), (13, 0));
    HOST_ATOMICS "host-atomics": Since(NEVER, (13, 0));
    WIDE_TENSOR_MAPS "wide-tensor-maps": Since(NEVER, (12, 8));
    TENSOR_MAPS "tensor-maps": Since(NEVER, (12, 0));
    /// The driver's log, and its core dumps.
    DIAGNOSTICS "logs": Since(NEVER, (12, 9));
    GREEN_CONTEXTS "green-contexts": Since((7, 14), (13, 0));
    LOG_SWITCH "log-switch": Since((7, 14), NEVER);
}

/// Ends a scenario as skipped. Only this list makes one.
#[derive(Debug)]
pub(super) struct Lack {
    name: &'static str,
    reason: String,
}

impl fmt::Display for Lack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.name, self.reason)
    }
}

impl Error for Lack {}

impl Rig {
    /// Ends the scenario as skipped, if the release or the device lacks this.
    pub fn need(&self, need: Need) -> Outcome {
        self.lack(need)?.map_or(Ok(()), |lack| Err(lack.into()))
    }

    /// For a scenario that expects a refusal where this is lacking.
    pub fn has(&self, need: Need) -> Outcome<bool> {
        Ok(self.lack(need)?.is_none())
    }

    fn lack(&self, Need { name, rules }: Need) -> Outcome<Option<Lack>> {
        let (vendor, real) = (self.pick("HIP", "CUDA"), self.sim.is_none());
        let since = |whose: &str, first: Release| match first {
            NEVER => format!("no release of {whose} has it"),
            (major, minor) => format!("it came with {whose} {major}.{minor}"),
        };
        for &rule in rules {
            let reason = match rule {
                Rule::Since(hip, cuda) if release(self)? < self.pick(hip, cuda) => since(vendor, self.pick(hip, cuda)),
                Rule::AmdSince(first) if self.pick(real, false) && !bridge::is_loaded() && release(self)? < first => {
                    since("ROCm", first)
                }
                Rule::Says(attribute, least) if real && self.device.attribute(attribute)? < least => {
                    format!("the device's {attribute:?} is below {least}")
                }
                Rule::Asks(question, no) if !question(self)? => no.to_owned(),
                _ => continue,
            };
            return Ok(Some(Lack { name, reason }));
        }
        Ok(None)
    }
}

fn release(rig: &Rig) -> Outcome<Release> {
    let release = rig.pick(hip::library(), cuda::library()).release()?.ok_or("the driver does not tell its release")?;
    Ok((release.major, release.minor))
}

fn has_second_device(rig: &Rig) -> Outcome<bool> {
    Ok(rig.sim.is_some() || rig.pick(hip::Device::count as fn() -> _, cuda::Device::count)()? > 1)
}

fn has_images(rig: &Rig) -> Outcome<bool> {
    Ok(rig.pick(false, true) || rig.device.attribute(Attribute::ImageSupported)? != 0)
}

/// It refuses them under a sanitizer.
fn has_checkpoints(_: &Rig) -> Outcome<bool> {
    Ok(cuda::process_state(std::process::id()).err().and_then(|error| error.code()) != Some(NOT_SUPPORTED))
}
