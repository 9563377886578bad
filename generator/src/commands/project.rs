//! A spec folder with its surroundings, and what it is laid over.

use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Builtin, migrate};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::emit::Surroundings;
use crate::facts::{Facts, Release};
use crate::output::{self, Change};
use crate::scan::Scanner;
use crate::spec::overlay::{BASE_FILE, Base, Under};
use crate::spec::{Files, LibrarySpec, SETTINGS_FILE, Settings, Spec, is_spec};

/// What shows a checkout of gpubind, beside its spec and its generated crate.
const SUPPORT_MANIFEST: &str = "runtime/support/Cargo.toml";

/// The folders that a command works on.
pub struct Project {
    /// The spec.
    pub spec: PathBuf,
    /// The generated crate.
    pub out: PathBuf,
    pub(super) builtin: Builtin,
    /// The spec's files, as they are after the `first` changes.
    pub(super) own: Files,
    /// Whether there is such a folder, or is to be one.
    pub(super) has_folder: bool,
    /// What makes the folder an overlay. It is written before all else.
    pub(super) first: Vec<Change>,
    /// What to say once that has migrated it.
    pub(super) migration: Option<String>,
    base: Base,
}

/// What a command does with the spec, which decides what happens where there is none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It reads it. The built-in one will do.
    Read,
    /// It changes it, and so starts an overlay.
    Change,
    /// It starts one that is whole.
    Start,
}

impl Project {
    /// The project at the given folders. By default they are `spec` and `generated` in the nearest folder, from the
    /// current one upwards, that has a spec, or else in the current one.
    pub fn new(spec: Option<PathBuf>, out: Option<PathBuf>, builtin: Builtin, purpose: Purpose) -> Result<Self> {
        let depth = std::env::current_dir().map_or(1, |current| current.ancestors().count());
        let mut nearby = (0..depth).map(|up| PathBuf::from_iter(std::iter::repeat_n("..", up).chain(["spec"])));
        let found = spec.or_else(|| nearby.find(|folder| is_spec(folder)));
        let (is_missing, spec) = (found.is_none(), found.unwrap_or("spec".into()));
        let out = out.unwrap_or_else(|| beside(&spec, "generated"));
        let has_folder = !is_missing || purpose != Purpose::Read;
        let mut own = if has_folder { Files::on_disk(&spec) } else { Files::empty(&spec) };
        let (mut first, mut migration) = (Vec::new(), None);
        if is_missing && purpose != Purpose::Start {
            if has_folder && !output::is_vacant(&spec) {
                return Err(Diagnostic::new("`spec` is in the way of a new spec, and holds no library").into());
            }
            eprintln!("using the built-in spec{}", if has_folder { "; what you add goes into `spec`" } else { "" });
            first.push((BASE_FILE.into(), Some(Base::text(&[], &[]))));
        // The spec of a checkout goes with that checkout's core, however old.
        } else if ![&spec, &out].iter().all(|folder| beside(folder, SUPPORT_MANIFEST).is_file())
            && let Some(planned) = migrate::plan(&own, &builtin.spec)?
        {
            eprintln!("{} is a full copy of an earlier built-in spec, and only what you added counts", spec.display());
            (first, migration) = (planned.changes, Some(planned.report));
        }
        first.iter().for_each(|(path, text): &(PathBuf, _)| own.assume(path, text.clone()));
        let first = first.into_iter().filter(|_| has_folder).map(|(path, text)| Change { path: spec.join(path), text });
        let (first, base) = (first.collect(), Base::read(&own)?.unwrap_or_default());
        Ok(Self { spec, out, builtin, own, has_folder, first, migration, base })
    }

    /// Reads the spec.
    pub fn read(&self) -> Result<Spec> {
        let mut errors = Diagnostics::default();
        let spec = self.read_into(&mut errors);
        errors.finish(spec)
    }

    /// Reads as much of the spec as has no errors.
    pub(super) fn read_into(&self, errors: &mut Diagnostics) -> Spec {
        Spec::read_files(&self.own, self.base.builtin.then(|| Under::new(&self.builtin.spec, &self.base)), errors)
    }

    /// Whether the spec is an overlay that gets a built-in library of this name.
    pub(super) fn has_builtin(&self, name: &str) -> bool {
        self.base.builtin && self.is_builtin(name) && self.base.without.iter().all(|it| it.value != name)
    }

    fn is_builtin(&self, name: &str) -> bool {
        self.builtin.spec.has(Path::new(name).join(SETTINGS_FILE))
    }

    /// The library that the user names.
    pub(super) fn library<'a>(&self, spec: &'a Spec, name: &str) -> Result<&'a LibrarySpec, Diagnostic> {
        let names: Vec<&str> = spec.libraries.iter().map(|library| library.name.as_str()).collect();
        let (unknown, all) = (Diagnostic::new(format!("the spec has no library `{name}`")), names.join(", "));
        spec.library(name).ok_or_else(|| match !self.base.builtin && self.is_builtin(name) {
            true => unknown.help(format!(
                "it has {all}; for the built-in libraries too, write `format = 1` and `builtin = true` in {}",
                self.own.shown(BASE_FILE).display()
            )),
            false => unknown.help(format!("it has {all}")).suggest(name, &names),
        })
    }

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
        let in_checkout = beside(&self.out, SUPPORT_MANIFEST).is_file();
        Surroundings {
            support: (!in_checkout).then_some(self.builtin.support),
            is_member: in_checkout || super::membership::is_member(&self.out),
        }
    }
}

/// Scans a library's headers in the SDK at `root`.
pub fn scan(
    scanner: &Scanner,
    spec: &Spec,
    library: &LibrarySpec,
    root: &Path,
    release: Option<Release>,
) -> Result<Facts> {
    scanner.scan(&library.name, &library.settings, &dependencies(spec, library), root, release)
}

/// The libraries that `library` depends on, directly or not.
pub fn dependencies<'a>(spec: &'a Spec, library: &LibrarySpec) -> Vec<(&'a str, &'a Settings)> {
    let direct = library.settings.depends.iter().filter_map(|name| spec.library(name));
    direct.flat_map(|it| std::iter::once((it.name.as_str(), &it.settings)).chain(dependencies(spec, it))).collect()
}

/// The path of `name` in the folder that holds `path`.
fn beside(path: &Path, name: &str) -> PathBuf {
    if path.file_name().is_some() { path.with_file_name(name) } else { path.join("..").join(name) }
}

/// A private folder that is removed when it is dropped.
pub fn scratch_folder() -> Result<TempDir, Diagnostic> {
    TempDir::new().map_err(|cause| Diagnostic::io("make a folder in", &std::env::temp_dir(), cause))
}
