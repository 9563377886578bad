//! What lies around a project's folders: pinned SDKs, documentation, a workspace, a checkout of gpubind.

use std::path::{Path, PathBuf};

use super::membership;
use super::project::Project;
use crate::emit::Surroundings;

impl Project {
    /// The folder of pinned SDKs.
    pub fn sdks(&self) -> PathBuf {
        beside(&self.spec, ".sdk")
    }

    /// The folder of documentation beside the generated crate, if there is one. The coverage page goes there.
    pub fn docs(&self) -> Option<PathBuf> {
        Some(beside(&self.out, "docs")).filter(|docs| docs.is_dir())
    }

    /// Where the generated crate gets `gpubind-support` from, and whether it is a workspace of its own.
    pub fn surroundings(&self) -> Surroundings {
        let in_checkout = is_in_checkout(&self.out);
        Surroundings {
            support: (!in_checkout).then_some(self.builtin.support),
            has_originals: in_checkout && is_same(&self.spec, &beside(&self.out, "spec")),
            is_member: in_checkout || membership::is_member(&self.out),
        }
    }
}

/// Whether `folder` is at the top of a checkout of gpubind, as its spec and its generated crate are.
pub fn is_in_checkout(folder: &Path) -> bool {
    beside(folder, "runtime/support/Cargo.toml").is_file()
}

/// The path of `name` in the folder that holds `path`.
pub fn beside(path: &Path, name: &str) -> PathBuf {
    if path.file_name().is_some() { path.with_file_name(name) } else { path.join("..").join(name) }
}

fn is_same(folder: &Path, other: &Path) -> bool {
    folder.canonicalize().is_ok_and(|folder| other.canonicalize().is_ok_and(|other| folder == other))
}
