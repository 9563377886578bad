//! Finding the spec folder, and starting or migrating it as an overlay.

use std::path::PathBuf;

use super::surroundings::{beside, is_in_checkout};
use super::{Builtin, migrate};
use crate::diagnostic::{Diagnostic, Result};
use crate::output::{self, Change};
use crate::spec::overlay::{BASE_FILE, Base};
use crate::spec::{Files, is_spec};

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
    pub(super) base: Base,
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
        } else if !(is_in_checkout(&spec) && is_in_checkout(&out))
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
}
