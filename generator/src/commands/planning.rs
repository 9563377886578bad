//! The way from a project's spec to a plan.

use std::path::Path;
use std::sync::OnceLock;

use super::project::Project;
use super::rescan::{self, Rescan};
use super::{names, records};
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::facts::Facts;
use crate::merge::Api;
use crate::output::{self, Change};
use crate::resolve::plan::Plan;
use crate::spec::{KEPT_FOLDER, LOCK_FILE, LibrarySpec, Lock, Spec, is_builtin, overlay};
use crate::{merge, parallel, resolve};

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
    /// Reads the spec and the releases, and decides everything.
    pub fn plan(&self, headers: Headers, edits: &Edits) -> Result<Planned> {
        let mut errors = Diagnostics::default();
        let mut spec = self.read_into(&mut errors);
        for Lock { reviewed, accepted, patterns, .. } in spec.libraries.iter_mut().map(|library| &mut library.lock) {
            for lists in [reviewed, accepted, patterns] {
                lists.retain(|name, _| !edits.renewed.contains(name));
            }
        }
        let entries = Vec::from_iter(spec.libraries.iter().map(own_reviews));
        let mut changes = Vec::new();
        let mut apis = self.merge(&spec, headers, edits, &mut changes, &mut errors);
        names::keep(&mut spec, &mut apis);
        let plan = settle(&mut spec, &mut apis, &mut errors);
        let merged = spec.libraries.iter().zip(entries).zip(&apis).filter(|(_, api)| api.is_some());
        for (((library, entries), _), planned) in merged.zip(&plan.libraries) {
            changes.extend(errors.keep(self.lock(library, &entries, planned.lock.clone())).flatten());
        }
        let folders = Vec::from_iter(spec.libraries.iter().map(|library| library.name.as_str()));
        changes.extend(output::leftovers(&self.spec, &[&folders[..], &["common", KEPT_FOLDER]].concat()));
        if !errors.is_empty() {
            // They may be the cause.
            eprint!("{}", spec.unused.as_warnings());
        }
        if errors.places().flatten().any(is_builtin) {
            eprintln!(
                "note: the built-in spec does not fit what is added to it; leave that out, or replace the entry or \
                 file (`explain LIBRARY/FILE` prints it)"
            );
        }
        errors.finish(Planned { spec, apis: apis.into_iter().flatten().collect(), plan, changes })
    }

    /// The change that makes a library's lock as `planned`. The user has `entries` for these of its functions.
    fn lock(&self, library: &LibrarySpec, entries: &[String], mut planned: Lock) -> Result<Option<Change>, Diagnostic> {
        let file = Path::new(&library.name).join(LOCK_FILE);
        let path = self.own.shown(&file);
        let Some(layers) = &library.layers else { return output::change(path, planned.to_string()) };
        // One that has given way must not count as fresh when it comes back.
        for (function, seen) in layers.own.reviewed.iter().filter(|(function, _)| entries.contains(function)) {
            planned.reviewed.entry(function.clone()).or_insert_with(|| seen.clone());
        }
        let old = self.own.has(&file).then(|| self.own.source(&file)).transpose()?.map(|it| it.text.clone());
        let text = layers.added(&planned).map(|lock| lock.to_string());
        Ok((self.has_folder && text != old).then_some(Change { path, text }))
    }

    /// Reads and merges the releases of each library, while other threads scan their headers.
    fn merge(
        &self,
        spec: &Spec,
        headers: Headers,
        edits: &Edits,
        changes: &mut Vec<Change>,
        errors: &mut Diagnostics,
    ) -> Vec<Option<Api>> {
        let (sdks, scanner, mut jobs, mut counts) = (self.sdks(), OnceLock::new(), Vec::new(), Vec::new());
        for library in &spec.libraries {
            let releases = if headers == Headers::Parse { records::listed(self, library) } else { Vec::new() };
            jobs.extend(releases.iter().map(|&release| Rescan::new(spec, library, release, &sdks)));
            counts.push(releases.len());
        }
        let scan = |job: Rescan<'_>| job.run(&scanner, &sdks);
        parallel::map(jobs, scan, |results| {
            let mut apis = Vec::new();
            for (library, count) in spec.libraries.iter().zip(counts) {
                let mut scans = (&mut *results).take(count);
                let releases = errors.keep(records::own(self, library)).and_then(|mut own| {
                    let builtin = errors.keep(records::builtin(self, library))?;
                    if headers == Headers::Parse {
                        let unchanged = builtin.iter().filter(|it| own.iter().all(|own| own.release != it.release));
                        unchanged.for_each(|facts| rescan::say_recorded(&library.name, facts));
                    }
                    changes
                        .extend(errors.keep(rescan::replace(&library.name, &mut own, &mut scans)).unwrap_or_default());
                    for facts in edits.added.iter().filter(|facts| facts.library == library.name) {
                        changes.extend(errors.keep(records::record(&library.releases(), facts)).flatten());
                        own.push(facts.clone());
                    }
                    errors.keep(records::some(library, records::lay(library, builtin, own, true)))
                });
                apis.push(releases.map(|releases| merged(library, releases, errors)));
                // An error leaves some, which the next library must not get.
                scans.for_each(drop);
            }
            apis
        })
    }
}

fn merged(library: &LibrarySpec, releases: Vec<Facts>, errors: &mut Diagnostics) -> Api {
    let mut api = merge::merge(releases, &library.settings, &library.lock.published, errors);
    let Some(layers) = &library.layers else { return api };
    let is_added = |&at: &usize| !layers.builtin.published.iter().flatten().any(|it| *it == api.releases[at].release);
    api.added = api.all().iter().filter(is_added).collect();
    api
}

/// The functions that the user has reviewed.
fn own_reviews(library: &LibrarySpec) -> Vec<String> {
    let entries = library.topics.all(|topic| &topic.functions);
    entries
        .filter(|(.., entry)| !entry.is_builtin && entry.raw.is_none())
        .map(|(_, name, _)| name.value.clone())
        .collect()
}

/// Plans the libraries that have `apis`, again and again until no entry of the user's has to give way.
fn settle(spec: &mut Spec, apis: &mut [Option<Api>], errors: &mut Diagnostics) -> Plan {
    let present = Vec::from_iter((0..apis.len()).filter(|&at| apis[at].is_some()));
    loop {
        let libraries = spec.libraries.iter().zip(&mut *apis).filter_map(|(library, api)| Some((library, api.take()?)));
        let (libraries, mut all) = (Vec::from_iter(libraries), errors.clone());
        let plan = resolve::resolve(spec, &libraries, &mut all);
        present.iter().zip(libraries).for_each(|(&at, (_, api))| apis[at] = Some(api));
        if all.is_empty() || !errors.is_empty() || !overlay::give_way(spec, &all) {
            *errors = all;
            return plan;
        }
    }
}
