//! A library's recorded releases: the user's, laid over the built-in ones.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::project::Project;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::facts::{self, Facts, Release};
use crate::output::{self, Change};
use crate::spec::{Files, LibrarySpec, stem};

fn paths(files: &Files, library: &LibrarySpec, errors: &mut Diagnostics) -> Vec<PathBuf> {
    let mut paths = files.list(Path::new(&library.name).join("releases"), errors);
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "json"));
    paths
}

fn read(files: &Files, library: &LibrarySpec) -> Result<Vec<Facts>> {
    let mut errors = Diagnostics::default();
    let read = |path: &PathBuf| match files.held(path) {
        Some(text) => facts::parse(&files.shown(path), text),
        None => facts::read_named(&files.shown(path)),
    };
    let mut all = Vec::from_iter(paths(files, library, &mut errors).iter().filter_map(|it| errors.keep(read(it))));
    all.sort_by_key(|facts| facts.release);
    errors.finish(all)
}

/// Those in the spec's folder, oldest first.
pub fn own(project: &Project, library: &LibrarySpec) -> Result<Vec<Facts>> {
    read(&project.own, library)
}

/// The releases that [`own`] gives if it succeeds, as the names of their files tell.
pub fn listed(project: &Project, library: &LibrarySpec) -> Vec<Release> {
    let paths = paths(&project.own, library, &mut Diagnostics::default());
    let mut all = Vec::from_iter(paths.iter().filter_map(|path| stem(path).parse().ok()));
    all.sort();
    all
}

/// Those that lie under the spec's.
pub fn builtin(project: &Project, library: &LibrarySpec) -> Result<Vec<Facts>> {
    if library.layers.is_some() { read(&project.builtin.spec, library) } else { Ok(Vec::new()) }
}

/// One for each release, oldest first.
pub fn all(project: &Project, library: &LibrarySpec) -> Result<Vec<Facts>> {
    Ok(lay(library, builtin(project, library)?, own(project, library)?, false))
}

/// Refuses a library without `releases`.
pub fn some(library: &LibrarySpec, releases: Vec<Facts>) -> Result<Vec<Facts>, Diagnostic> {
    let none = || Diagnostic::new(format!("{} holds no recorded release", library.releases().display()));
    if releases.is_empty() { Err(none()) } else { Ok(releases) }
}

/// One record for each release, oldest first. If it is to `tell`, it says which counts where both have one.
pub fn lay(library: &LibrarySpec, builtin: Vec<Facts>, own: Vec<Facts>, tell: bool) -> Vec<Facts> {
    let mut all = BTreeMap::from_iter(builtin.into_iter().map(|facts| (facts.release, facts)));
    for facts in own {
        let (release, file) = (facts.release, library.releases().join(facts.file_name()));
        let (facts, note) = match all.remove(&release) {
            None => (facts, None),
            Some(below) if adds_nothing(&facts, &below) => {
                (below, Some("is from the same headers, and can be deleted"))
            }
            Some(below) => (filled(facts, below), Some("is from other headers, and wins for each item that it has")),
        };
        if let Some(note) = note.filter(|_| tell) {
            eprintln!("note: {} {release} is built in; {} {note}", library.name, file.display());
        }
        all.insert(release, facts);
    }
    all.into_values().collect()
}

/// Whether the `builtin` record is from the same headers as `own`, and perhaps more. It is then the newer scan.
pub fn adds_nothing(own: &Facts, builtin: &Facts) -> bool {
    own.headers.iter().all(|(name, digest)| builtin.headers.get(name) == Some(digest))
        && own.functions.keys().all(|name| builtin.functions.contains_key(name) || builtin.skipped.contains_key(name))
}

/// `own` with the items that only `builtin` has, since the built-in reviews may name them.
fn filled(mut own: Facts, builtin: Facts) -> Facts {
    fn fill<T>(own: &mut BTreeMap<String, T>, mut builtin: BTreeMap<String, T>) {
        builtin.append(own);
        *own = builtin;
    }
    fill(&mut own.functions, builtin.functions);
    fill(&mut own.types, builtin.types);
    fill(&mut own.constants, builtin.constants);
    fill(&mut own.data, builtin.data);
    own
}

/// The change that makes a library's `folder` of releases hold `facts`.
pub fn record(folder: &Path, facts: &Facts) -> Result<Option<Change>, Diagnostic> {
    output::change(folder.join(facts.file_name()), facts.to_text())
}
