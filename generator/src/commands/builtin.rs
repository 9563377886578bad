//! The files that the program carries.

use include_dir::Dir;

use crate::spec::Files;

/// Files: each one's path in its folder, and its text.
type Texts = Vec<(&'static str, &'static str)>;

/// The spec and the crate `gpubind-support`.
pub struct Builtin {
    pub(super) spec: Files,
    pub(super) support: &'static [(&'static str, &'static str)],
}

fn texts(folder: &'static Dir<'_>) -> Texts {
    let own = folder.files().filter_map(|file| Some((file.path().to_str()?, file.contents_utf8()?)));
    own.chain(folder.dirs().flat_map(texts)).collect()
}

impl Builtin {
    /// The support crate's manifest comes apart, since `cargo package` leaves out a folder that holds one.
    pub fn new(spec: &'static Dir<'_>, support: &'static Dir<'_>, manifest: &'static str) -> Self {
        Self {
            spec: Files::builtin(texts(spec)),
            support: [texts(support), vec![("Cargo.toml", manifest)]].concat().leak(),
        }
    }
}
