//! `accept`.

use super::generate::write;
use super::planning::{Edits, Headers};
use super::project::Project;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};

/// Renews the reviews of these functions or patterns, so that they cover every recorded release, and regenerates.
pub fn accept(project: &Project, functions: &[String]) -> Result<()> {
    let spec = project.read()?;
    let locks = spec.libraries.iter().map(|library| &library.lock);
    let reviewed: Vec<&String> =
        locks.flat_map(|lock| lock.reviewed.keys().chain(lock.accepted.keys()).chain(lock.patterns.keys())).collect();
    let mut errors = Diagnostics::default();
    for name in functions.iter().filter(|name| !reviewed.contains(name)) {
        let error = Diagnostic::new(format!("`{name}` has no review to renew"));
        errors.push(error.help("write its entry in the spec, and run `generate`").suggest(name, &reviewed));
    }
    errors.finish(())?;
    write(project, Headers::Ignore, &Edits { renewed: functions.to_vec(), ..Edits::default() }).map(drop)
}
