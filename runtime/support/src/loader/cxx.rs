//! GCC's C++ runtime. A process holds only the first that is loaded, and a newer one serves for any older.

use std::path::{Path, PathBuf};

use super::file::File;
use super::{Library, places, resident_path};

const RUNTIME: &str = "libstdc++.so.6";

/// For a library that is about to bring in the system's runtime: loads the one that lies beside `other` instead, if it
/// is newer, so that `other` can still be loaded later. It does not open `other`.
#[inline]
pub fn prefer_cxx_runtime_of(other: &Library) {
    if !cfg!(target_os = "linux") || resident_path(RUNTIME).is_some() {
        return;
    }
    let search = &other.description.unix;
    let folders = |patterns: &[&str]| patterns.iter().flat_map(|it| places::folders(it)).flatten().collect::<Vec<_>>();
    let (roots, usual) = (folders(search.roots), folders(search.folders));
    let holds_it = |folder: &&PathBuf| search.names.iter().any(|name| !places::entries(folder, name).is_empty());
    let home = match places::variable(other.description.variable) {
        Some(file) => Path::new(&file).canonicalize().ok().and_then(|file| Some(file.parent()?.to_owned())),
        None => roots.iter().chain(&usual).find(holds_it).cloned(),
    };
    let Some(own) = home.as_deref().and_then(runtime_in) else { return };
    // The usual folders have the system's, and the others those that the user chose.
    let chosen = std::env::split_paths(&places::variable("LD_LIBRARY_PATH").unwrap_or_default()).collect::<Vec<_>>();
    if usual.iter().chain(&chosen).filter_map(|folder| runtime_in(folder)).all(|(version, _)| version <= own.0) {
        // SAFETY: it is the runtime that `other` would load. If it does not open, the system's is still there.
        drop(unsafe { File::open(&own.1) });
    }
}

/// The numbers in the real name of a folder's runtime, such as `libstdc++.so.6.0.30`, and its path.
#[inline]
fn runtime_in(folder: &Path) -> Option<(Vec<u64>, PathBuf)> {
    let file = folder.join(RUNTIME).canonicalize().ok()?;
    Some((places::numbers(file.file_name()?.to_str()?), file))
}
