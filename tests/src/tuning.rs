//! gpubind's caches, threads and staging memory: as they come, all on, or all off.

use std::path::PathBuf;
use std::process::Command;
use std::{env, io};

use gpubind::Tunable;

/// The variable that places the cache of kernels.
pub const CACHE_DIR: &str = "GPUBIND_CACHE_DIR";

/// A place for that cache in Cargo's target folder, which keeps the tests out of the user's.
pub fn cache_dir() -> io::Result<PathBuf> {
    Ok(env::current_exe()?.with_file_name("cache"))
}

/// A setting of all the tunables.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tuning {
    /// What a user gets.
    Defaults,
    /// With small caches, and several threads on any machine.
    On,
    /// Each is 0, but for the bound on all staging, which then has nothing to bound.
    Off,
}

impl Tuning {
    /// `None` leaves it to gpubind.
    pub fn value(self, tunable: Tunable) -> Option<usize> {
        match (self, tunable) {
            (Self::Defaults, _) | (Self::Off, Tunable::TotalStagingBytes) => None,
            (Self::Off, _) => Some(0),
            (Self::On, Tunable::CopyThreads) => Some(3),
            (Self::On, _) => Some(32 << 20),
        }
    }

    /// Sets it for the process that `command` starts.
    pub fn apply(self, command: &mut Command) {
        for &tunable in Tunable::ALL {
            match self.value(tunable) {
                Some(value) => command.env(tunable.variable(), value.to_string()),
                None => command.env_remove(tunable.variable()),
            };
        }
    }
}
