//! Behaviour that only some releases of a library have.

use super::{Library, Release};

/// An entry of a spec's `[quirk]` table.
pub struct Quirk {
    /// The library, the first release that has it, and the first that no longer does. `None` where none has it.
    releases: Option<(&'static Library, Release, Release)>,
}

impl Quirk {
    /// One that no release has.
    pub const NEVER: Self = Self { releases: None };

    /// One that the releases from `from` have, up to but not including `before`.
    #[inline]
    pub const fn new(library: &'static Library, from: Option<Release>, before: Option<Release>) -> Self {
        let from = if let Some(from) = from { from } else { Release::new(0, 0) };
        let before = if let Some(before) = before { before } else { Release::new(u32::MAX, u32::MAX) };
        Self { releases: Some((library, from, before)) }
    }

    /// Whether the loaded release has it. One that does not tell its number is taken to.
    #[inline]
    pub fn applies(&self) -> bool {
        self.releases.is_some_and(|(library, from, before)| {
            library.release().ok().flatten().is_none_or(|loaded| (from..before).contains(&loaded))
        })
    }
}
