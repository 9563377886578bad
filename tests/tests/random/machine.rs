//! What a process finds out once about the devices that its programs run on.

use gpubind::Tunable;
use gpubind::portable::{Device, DeviceAttribute};
use gpubind_tests::delay::Delay;
use gpubind_tests::needs::Outcome;
use gpubind_tests::scenarios::code;
use gpubind_tests::sim::KERNELS;

use crate::model::Rules;
use crate::work::Card;

/// A program has several delays, each of which need only outlast a few steps.
const PARTS_OF_A_DELAY: u64 = 16;

pub struct Machine {
    pub rules: Rules,
    pub defaults: Vec<(Tunable, usize)>,
    /// One for each device.
    images: Vec<Vec<u8>>,
    /// A real driver is slow to open a device, and may keep its peer access anyway. A simulator's must be released.
    _open: Vec<Device>,
}

impl Machine {
    /// Takes the first device and, if its vendor has one, the second. They get peer access if that is wanted and can be.
    pub fn find(real: bool, wants_peers: bool) -> Outcome<Self> {
        let mut devices = Device::all()?;
        let is_hip = devices[0].as_hip().is_some();
        devices.retain(|device| device.as_hip().is_some() == is_hip && device.ordinal() < 2);
        let mut rules =
            Rules { peer_access: false, captures_launches: true, is_paged: !is_hip, concurrent_managed: [false; 2] };
        if let [first, second] = &devices[..] {
            rules.peer_access = wants_peers && first.can_access_peer(second)? && second.can_access_peer(first)?;
        }
        if is_hip {
            rules.captures_launches =
                gpubind::hip::library().release()?.is_none_or(|at| (at.major, at.minor) >= (5, 4));
        }
        for (device, concurrent) in devices.iter().zip(&mut rules.concurrent_managed) {
            *concurrent = device.attribute(DeviceAttribute::ConcurrentManagedAccess)? != 0;
        }
        let images = devices.iter().map(|device| code::image(device, KERNELS)).collect::<Outcome<_>>()?;
        let defaults = Tunable::ALL.iter().map(|&tunable| (tunable, tunable.get())).collect();
        Ok(Self { rules, defaults, images, _open: if real { devices } else { Vec::new() } })
    }

    /// Opens the devices for a program.
    pub fn cards(&self, with_delays: bool) -> Outcome<Vec<Card<'_>>> {
        let mut cards = Vec::new();
        for (ordinal, image) in self.images.iter().enumerate() {
            let (device, mut delay) = (Device::new(ordinal)?, None);
            if with_delays {
                // SAFETY: the image is the compiler's output for that device.
                delay = Some(Delay::new(&unsafe { device.load_module(image)? })?.divided(PARTS_OF_A_DELAY));
            }
            cards.push(Card { device, image, delay });
        }
        if self.rules.peer_access {
            cards[0].device.enable_peer_access(&cards[1].device)?;
            cards[1].device.enable_peer_access(&cards[0].device)?;
        }
        Ok(cards)
    }
}
