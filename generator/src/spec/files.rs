//! The files of one spec: a folder, or the texts that the program carries.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::reader::read_source;
use crate::diagnostic::{Diagnostic, Diagnostics, Place, Source};

/// The folder that messages give for the built-in spec.
const BUILTIN: &str = "<built-in>";

/// The files of a spec. The paths that its methods take and give are relative to its folder.
pub struct Files {
    root: PathBuf,
    is_on_disk: bool,
    /// What counts in place of the disk: a file's text, or that there is no such file.
    held: BTreeMap<PathBuf, Option<Cow<'static, str>>>,
}

impl Files {
    /// Those in the folder `root`.
    pub fn on_disk(root: &Path) -> Self {
        Self { root: root.to_owned(), is_on_disk: true, held: BTreeMap::new() }
    }

    /// None, whatever the folder `root` holds.
    pub fn empty(root: &Path) -> Self {
        Self { is_on_disk: false, ..Self::on_disk(root) }
    }

    /// Those of the built-in spec, each with its text.
    pub fn builtin(texts: impl IntoIterator<Item = (&'static str, &'static str)>) -> Self {
        let held = texts.into_iter().map(|(path, text)| (path.into(), Some(text.into()))).collect();
        Self { held, ..Self::empty(BUILTIN.as_ref()) }
    }

    /// From now on, takes the file to hold `text`, or to be gone. Nothing is written.
    pub fn assume(&mut self, path: &Path, text: Option<String>) {
        self.held.insert(path.to_owned(), text.map(Cow::from));
    }

    /// The whole path, as messages give it.
    pub fn shown(&self, path: impl AsRef<Path>) -> PathBuf {
        if path.as_ref() == Path::new("") { self.root.clone() } else { self.root.join(path) }
    }

    /// Whether there is such a file.
    pub fn has(&self, path: impl AsRef<Path>) -> bool {
        self.held.get(path.as_ref()).map_or_else(|| self.is_on_disk && self.shown(&path).exists(), Option::is_some)
    }

    /// The text of a file that is not read from the disk.
    pub fn held(&self, path: &Path) -> Option<&str> {
        self.held.get(path)?.as_deref()
    }

    /// Reads a text file. A byte-order mark and CRLF line ends make no difference.
    pub fn source(&self, path: impl AsRef<Path>) -> Result<Arc<Source>, Diagnostic> {
        match self.held(path.as_ref()) {
            Some(text) => Ok(Arc::new(Source { path: self.shown(path), text: text.replace("\r\n", "\n") })),
            None => read_source(&self.shown(path)),
        }
    }

    /// What is in `folder`, sorted, without hidden files. A missing folder is empty.
    pub fn list(&self, folder: impl AsRef<Path>, errors: &mut Diagnostics) -> Vec<PathBuf> {
        let (folder, whole) = (folder.as_ref(), self.shown(&folder));
        let present = self.held.iter().filter(|(_, text)| text.is_some());
        let below = present.filter_map(|(path, _)| path.strip_prefix(folder).ok()?.iter().next());
        let mut paths = BTreeSet::from_iter(below.map(|name| folder.join(name)));
        if self.is_on_disk && whole.exists() {
            let found = whole.read_dir().and_then(|all| all.map(|entry| Ok(folder.join(entry?.file_name()))).collect());
            let found: Option<Vec<_>> = errors.keep(found.map_err(|cause| Diagnostic::io("list", &whole, cause)));
            paths.extend(found.into_iter().flatten().filter(|path| !self.held.contains_key(path)));
        }
        paths.into_iter().filter(|path| !stem(path).starts_with('.')).collect()
    }
}

/// Whether `place` is in the built-in spec.
pub fn is_builtin(place: &Place) -> bool {
    place.source.path.starts_with(BUILTIN)
}

/// The name of a file without its extension.
pub fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}
