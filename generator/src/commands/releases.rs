//! `add` and `diff`, and the hint that an installed SDK could be added.

use std::path::Path;

use super::generate::write;
use super::planning::{Edits, Headers, Planned};
use super::project::Project;
use super::rescan;
use super::{doubts, records};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::facts::{Facts, Release};
use crate::scan::Scanner;
use crate::spec::LibrarySpec;
use crate::{diff, merge, sdk};

/// What changed between two recorded releases.
pub fn diff(project: &Project, name: &str, (old, new): (Release, Release), json: bool) -> Result<String> {
    let spec = project.read()?;
    let library = project.library(&spec, name)?;
    let releases = records::some(library, records::all(project, library)?)?;
    let find = |release| {
        let recorded: Vec<String> = releases.iter().map(|facts| facts.release.to_string()).collect();
        let unknown = Diagnostic::new(format!("{name} {release} is not recorded"))
            .help(format!("the recorded releases are {}; `add` records another", recorded.join(", ")));
        releases.iter().find(|facts| facts.release == release).ok_or(unknown)
    };
    let (old, new) = (find(old)?, find(new)?);
    let changes = changes(library, old, new);
    Ok(if json { diff::json(&changes) } else { diff::markdown(old, new, &changes) })
}

/// Records the release in the SDK at `root`, of a library and those that it brings, and regenerates.
///
/// `snapshot` says where the headers are from, if not from a shipped release.
/// Nothing is written unless all of that succeeds. The result says what changed since the release before.
pub fn add(
    project: &Project,
    name: &str,
    root: &Path,
    mut release: Option<Release>,
    snapshot: Option<String>,
) -> Result<String> {
    let spec = project.read()?;
    let first = project.library(&spec, name)?;
    let scanner = Scanner::new(&project.sdks())?;
    let (mut edits, mut text) = (Edits::default(), Vec::new());
    for library in [first].into_iter().chain(first.settings.brings.iter().filter_map(|name| spec.library(name))) {
        if library.name != name && sdk::include_dirs(root, &library.settings).is_empty() {
            eprintln!(
                "{}: not recorded, since {} has no {}",
                library.name,
                root.display(),
                library.settings.scan.headers[0]
            );
            continue;
        }
        if !sdk::lie_together(root, &first.settings, &library.settings) {
            let [own, other] = [first, library].map(|it| sdk::include_dir(root, &it.settings).unwrap_or_default());
            let (own, other) = (own.display(), other.display());
            let error = Diagnostic::new(format!(
                "the headers of {name} are in {own}, but those of {} in {other}",
                library.name
            ));
            return Err(error
                .help("one may be left from another release; remove it, or name the other's folder")
                .into());
        }
        let new = Facts { snapshot: snapshot.clone(), ..rescan::scan(&scanner, &spec, library, root, release)? };
        release = Some(new.release);
        let recorded = records::all(project, library)?;
        doubts::check_number(&library.settings, &recorded, &new)?;
        let folder = sdk::include_dir(root, &library.settings).unwrap_or_default();
        eprintln!("{} {}: parsed {}", library.name, new.release, folder.display());
        doubts::warnings(&library.settings, &recorded, &new).iter().for_each(|text| eprintln!("warning: {text}"));
        let before = recorded.iter().rfind(|old| old.release <= new.release).or(recorded.first());
        let changes = before.map_or(Vec::new(), |old| changes(library, old, &new));
        let is_new = before.is_none_or(|old| old.release != new.release);
        if is_new || !changes.is_empty() {
            text.extend(before.map(|old| diff::markdown(old, &new, &changes)));
        }
        let from_snapshot = before.is_some_and(|old| old.snapshot.is_some());
        // A built-in record cannot be deleted, so other headers are recorded over it.
        let is_builtin = !records::listed(project, library).contains(&new.release);
        let is_better = before.is_some_and(|old| !changes.is_empty() && !records::adds_nothing(&new, old));
        if is_new || (is_builtin && is_better) {
            edits.added.push(new);
        } else if changes.is_empty() {
            let origin = if from_snapshot { ", from a snapshot that agrees with these headers" } else { "" };
            eprintln!("{} {}: already recorded{origin}", library.name, new.release);
        } else if is_builtin {
            eprintln!("{} {}: already recorded, from these headers and more", library.name, new.release);
        } else {
            let file = library.releases().join(new.file_name());
            eprintln!(
                "{} {}: already recorded, from {}; delete {} to record these",
                library.name,
                new.release,
                if from_snapshot { "a snapshot that differs" } else { "other headers" },
                file.display()
            );
        }
    }
    write(project, Headers::Ignore, &edits)?;
    edits.added.iter().for_each(|facts| eprintln!("{} {}: recorded", facts.library, facts.release));
    Ok(text.join("\n"))
}

/// Says which installed SDKs are newer than every recorded release. What cannot be read is no reason to fail a run.
pub fn point_out_newer(project: &Project, Planned { spec, plan, .. }: &Planned) -> Option<()> {
    let libraries = spec.libraries.iter().zip(&plan.libraries);
    let installed = Vec::from_iter(libraries.flat_map(|(library, planned)| {
        sdk::installed(&library.settings).into_iter().map(move |root| (library, &planned.lock, root))
    }));
    let scanner = installed.first().and_then(|_| Scanner::new(&project.sdks()).ok())?;
    for (library, lock, root) in installed {
        let Ok(Facts { release, .. }) = rescan::scan(&scanner, spec, library, &root, None) else { continue };
        if lock.published.iter().flatten().all(|recorded| *recorded < release) {
            let (name, root) = (&library.name, root.display());
            eprintln!(
                "note: {root} holds {name} {release}, which is newer than any recorded; `add {name} {root}` records it"
            );
        }
    }
    Some(())
}

fn changes(library: &LibrarySpec, old: &Facts, new: &Facts) -> Vec<diff::Change> {
    let settings = &library.settings;
    // A pattern that fits only another release is no error here.
    let mut rules = merge::rules(&[old, new], settings, &mut Diagnostics::default());
    // The macros that tell the release are meant to move too.
    let numbers = settings.scan.release.iter().flat_map(|release| [&release.major, &release.minor]);
    let words = numbers.flat_map(|number| number.split(|c: char| !c.is_alphanumeric() && c != '_'));
    rules.sentinels.extend(words.map(str::to_owned));
    diff::diff(old, new, &rules, settings.load.compatible)
}
