//! A spec folder with its surroundings, and the way from there to a plan.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use tempfile::TempDir;

use super::Builtin;
use super::rescan::{self, Rescan};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::emit::Surroundings;
use crate::facts::{self, Facts, Release};
use crate::merge::Api;
use crate::output::{self, Change};
use crate::resolve::plan::Plan;
use crate::scan::Scanner;
use crate::spec::{LOCK_FILE, LibrarySpec, Settings, Spec, is_spec};
use crate::{merge, parallel, resolve};

/// The folders that a command works on.
pub struct Project {
    /// The spec.
    pub spec: PathBuf,
    /// The generated crate.
    pub out: PathBuf,
    builtin: Builtin,
    /// Holds the built-in spec while a command reads it.
    _scratch: Option<TempDir>,
}

/// What a command does with the spec, which decides what happens where there is none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// It reads it. The built-in one will do.
    Read,
    /// It changes it, and so needs a copy of the built-in one.
    Change,
    /// It starts one.
    Start,
}

/// What to do with the pinned headers in `.sdk/`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Headers {
    /// Parse them where they are present, and say for each release what was done.
    Parse,
    /// Use the recorded facts.
    Ignore,
}

/// What a command changes in the spec folder, before anything is written.
#[derive(Default)]
pub struct Edits {
    /// The releases to record.
    pub added: Vec<Facts>,
    /// The functions whose reviews now cover every release.
    pub renewed: Vec<String>,
}

/// A plan, and the changes to the spec folder's own generated files that go with it.
pub struct Planned {
    /// The spec.
    pub spec: Spec,
    /// The merged releases of each of its libraries.
    pub apis: Vec<Api>,
    /// The plan.
    pub plan: Plan,
    /// The facts and locks that are not as they should be.
    pub changes: Vec<Change>,
}

impl Project {
    /// The project at the given folders. By default they are `spec` and `generated` in the nearest folder, from the
    /// current one upwards, that has a spec, or else in the current one.
    pub fn new(spec: Option<PathBuf>, out: Option<PathBuf>, builtin: Builtin, purpose: Purpose) -> Result<Self> {
        let depth = std::env::current_dir().map_or(1, |current| current.ancestors().count());
        let mut nearby = (0..depth).map(|up| PathBuf::from_iter(std::iter::repeat_n("..", up).chain(["spec"])));
        let found = spec.or_else(|| nearby.find(|folder| is_spec(folder)));
        let (is_missing, mut spec) = (found.is_none(), found.unwrap_or("spec".into()));
        let (out, mut scratch) = (out.unwrap_or_else(|| beside(&spec, "generated")), None);
        if is_missing && purpose != Purpose::Start {
            if purpose == Purpose::Read {
                spec = scratch.insert(scratch_folder()?).path().join("spec");
                eprintln!("using the built-in spec");
            } else if spec.exists() {
                return Err(Diagnostic::new("`spec` is in the way of the built-in spec, and holds no library").into());
            } else {
                eprintln!("copying the built-in spec to `spec`");
            }
            builtin.unpack(&spec)?;
        }
        Ok(Self { spec, out, builtin, _scratch: scratch })
    }

    /// Reads the spec.
    pub fn read(&self) -> Result<Spec> {
        let mut errors = Diagnostics::default();
        let spec = Spec::read(&self.spec, &mut errors);
        errors.finish(spec)
    }

    /// The folder of pinned SDKs.
    pub fn sdks(&self) -> PathBuf {
        beside(&self.spec, ".sdk")
    }

    /// The folder of documentation beside the generated crate, if there is one. The coverage page goes there.
    pub fn docs(&self) -> Option<PathBuf> {
        Some(beside(&self.out, "docs")).filter(|docs| docs.is_dir())
    }

    /// Reads the spec and the releases, and decides everything.
    pub fn plan(&self, headers: Headers, edits: &Edits) -> Result<Planned> {
        let mut errors = Diagnostics::default();
        let mut spec = Spec::read(&self.spec, &mut errors);
        for library in &mut spec.libraries {
            library.lock.reviewed.retain(|function, _| !edits.renewed.contains(function));
            library.lock.patterns.retain(|pattern, _| !edits.renewed.contains(pattern));
        }
        let mut changes = Vec::new();
        let libraries = self.merge(&spec, headers, edits, &mut changes, &mut errors);
        let plan = resolve::resolve(&spec, &libraries, &mut errors);
        for ((library, _), planned) in libraries.iter().zip(&plan.libraries) {
            changes.extend(
                errors.keep(output::change(library.folder.join(LOCK_FILE), planned.lock.to_string())).flatten(),
            );
        }
        let folders = Vec::from_iter(spec.libraries.iter().map(|library| library.name.as_str()));
        changes.extend(output::leftovers(&self.spec, &folders));
        let apis = libraries.into_iter().map(|(_, api)| api).collect();
        errors.finish(Planned { spec, apis, plan, changes })
    }

    /// Where the generated crate gets `gpubind-support` from, and whether it is a workspace of its own.
    pub fn surroundings(&self) -> Surroundings {
        let out = std::path::absolute(&self.out).unwrap_or_default();
        let names_out = |folder: &Path| {
            let manifest = std::fs::read_to_string(folder.join("Cargo.toml")).unwrap_or_default();
            out.strip_prefix(folder).is_ok_and(|below| manifest.contains(&format!("{}\"", below.display())))
        };
        let in_checkout = beside(&self.out, "runtime/support/Cargo.toml").is_file();
        Surroundings {
            support: (!in_checkout).then_some(self.builtin.support),
            is_member: in_checkout || out.ancestors().skip(1).any(names_out),
        }
    }

    /// Reads and merges the releases of each library, while other threads scan their headers.
    fn merge<'a>(
        &self,
        spec: &'a Spec,
        headers: Headers,
        edits: &Edits,
        changes: &mut Vec<Change>,
        errors: &mut Diagnostics,
    ) -> Vec<(&'a LibrarySpec, Api)> {
        let (sdks, scanner, mut jobs, mut counts) = (self.sdks(), OnceLock::new(), Vec::new(), Vec::new());
        for library in &spec.libraries {
            let releases = if headers == Headers::Parse { facts::list(&library.releases()) } else { Vec::new() };
            jobs.extend(releases.iter().map(|&release| Rescan::new(spec, library, release, &sdks)));
            counts.push(releases.len());
        }
        let scan = |job: Rescan<'_>| job.run(&scanner, &sdks);
        parallel::map(jobs, scan, |results| {
            let mut libraries = Vec::new();
            for (library, count) in spec.libraries.iter().zip(counts) {
                let mut own = (&mut *results).take(count);
                if let Some(mut releases) = edited(library, edits, changes, errors) {
                    let replaced = rescan::replace(&library.name, &mut releases, &mut own);
                    changes.extend(errors.keep(replaced).unwrap_or_default());
                    libraries
                        .push((library, merge::merge(releases, &library.settings, &library.lock.published, errors)));
                }
                // An error leaves some, which the next library must not get.
                own.for_each(drop);
            }
            libraries
        })
    }
}

/// A library's recorded releases, and after them those that `edits` add.
fn edited(
    library: &LibrarySpec,
    edits: &Edits,
    changes: &mut Vec<Change>,
    errors: &mut Diagnostics,
) -> Option<Vec<Facts>> {
    let added: Vec<&Facts> = edits.added.iter().filter(|facts| facts.library == library.name).collect();
    let before = if added.is_empty() { recorded(library) } else { facts::read_all(&library.releases()) };
    let mut releases = errors.keep(before)?;
    for facts in added {
        changes.extend(errors.keep(record(&library.releases(), facts)).flatten());
        releases.push(facts.clone());
    }
    Some(releases)
}

/// The library that the user names.
pub fn library<'a>(spec: &'a Spec, name: &str) -> Result<&'a LibrarySpec, Diagnostic> {
    let names: Vec<&str> = spec.libraries.iter().map(|library| library.name.as_str()).collect();
    let unknown = Diagnostic::new(format!("the spec has no library `{name}`"));
    spec.library(name).ok_or_else(|| unknown.help(format!("it has {}", names.join(", "))).suggest(name, &names))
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

/// The change that makes a library's `folder` of releases hold `facts`.
pub fn record(folder: &Path, facts: &Facts) -> Result<Option<Change>, Diagnostic> {
    output::change(folder.join(facts.file_name()), facts.to_text())
}

/// A library's recorded releases, of which there must be one.
pub fn recorded(library: &LibrarySpec) -> Result<Vec<Facts>> {
    let folder = library.releases();
    let releases = facts::read_all(&folder)?;
    if releases.is_empty() {
        return Err(Diagnostic::new(format!("{} holds no recorded release", folder.display())).into());
    }
    Ok(releases)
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
