//! Reading each recorded release afresh from its pinned headers, where they are present.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::records::record;
use crate::diagnostic::Result;
use crate::facts::{Facts, Release};
use crate::output::Change;
use crate::scan::Scanner;
use crate::sdk;
use crate::spec::{LibrarySpec, Settings, Spec};

/// One release of a library. It holds no syntax of the spec, which cannot leave its thread.
pub struct Rescan<'a> {
    name: &'a str,
    settings: &'a Settings,
    dependencies: Vec<(&'a str, &'a Settings)>,
    /// The folder of the library's facts.
    folder: PathBuf,
    release: Release,
    /// Its pinned SDK, if that is present.
    root: Option<PathBuf>,
}

/// What a release's pinned headers say now.
pub struct Rescanned {
    root: PathBuf,
    facts: Facts,
    /// The folder of the library's facts.
    folder: PathBuf,
}

impl<'a> Rescan<'a> {
    /// Looks for the release's headers in `sdks`.
    pub fn new(spec: &'a Spec, library: &'a LibrarySpec, release: Release, sdks: &Path) -> Self {
        let (name, settings) = (&library.name, &library.settings);
        // An SDK may be pinned without some of its libraries. Only other headers are wrong, which the scan reports.
        let mut sharing = spec.libraries.iter().map(|it| &it.settings).filter(|it| it.scan.sdk == settings.scan.sdk);
        let is_wrong = |root: &PathBuf| sharing.all(|settings| sdk::include_dir(root, settings).is_none());
        let wrong = sdk::pinned_folder(sdks, settings, release).filter(is_wrong).filter(|root| sdk::has_headers(root));
        let root = sdk::pinned_root(sdks, settings, release).or(wrong);
        Self { name, settings, dependencies: dependencies(spec, library), folder: library.releases(), release, root }
    }

    /// Scans the headers, if they are present. The first scan of all loads `scanner`.
    pub fn run(self, scanner: &OnceLock<Result<Scanner>>, sdks: &Path) -> Result<Option<Rescanned>> {
        let Some(root) = self.root else { return Ok(None) };
        let scanner = scanner.get_or_init(|| Scanner::new(sdks)).as_ref().map_err(Clone::clone)?;
        let facts = scanner.scan(self.name, self.settings, &self.dependencies, &root, Some(self.release))?;
        Ok(Some(Rescanned { root, facts, folder: self.folder }))
    }
}

/// Says that a release of the library `name` was not parsed.
pub fn say_recorded(name: &str, facts: &Facts) {
    eprintln!("{name} {}: recorded facts", facts.release);
}

/// Replaces the `releases` of the library `name` by their `results`, up to the first error, and says what was done.
pub fn replace(
    name: &str,
    releases: &mut [Facts],
    results: impl Iterator<Item = Result<Option<Rescanned>>>,
) -> Result<Vec<Change>> {
    let mut changes = Vec::new();
    for (old, result) in releases.iter_mut().zip(results) {
        let Some(Rescanned { root, facts, folder }) = result? else {
            say_recorded(name, old);
            continue;
        };
        eprintln!("{name} {}: parsed {}", facts.release, root.display());
        *old = old.rescanned(facts);
        changes.extend(record(&folder, old)?);
    }
    Ok(changes)
}

/// Scans a library's headers in the SDK at `root`, which need not be a pinned one.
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
fn dependencies<'a>(spec: &'a Spec, library: &LibrarySpec) -> Vec<(&'a str, &'a Settings)> {
    let direct = library.settings.depends.iter().filter_map(|name| spec.library(name));
    direct.flat_map(|it| std::iter::once((it.name.as_str(), &it.settings)).chain(dependencies(spec, it))).collect()
}
