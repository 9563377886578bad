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
    /// `sources` is the folder `src` of the support crate, which has this `manifest`.
    pub fn new(spec: &'static Dir<'_>, sources: &'static Dir<'_>, manifest: &'static str) -> Self {
        let sources = texts(sources).into_iter().map(|(path, text)| (&*format!("src/{path}").leak(), text));
        let support = Vec::from_iter(sources.chain([("Cargo.toml", manifest)])).leak();
        Self { spec: Files::builtin(texts(spec)), support }
    }
}
