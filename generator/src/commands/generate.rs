//! `generate` and `generate --check`.

use super::planning::{Edits, Headers, Planned};
use super::project::Project;
use super::releases;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::{emit, output, report};

/// Writes the crate, the facts and the locks. With `check`, only reports what is not as it should be.
pub fn generate(project: &Project, check: bool) -> Result<()> {
    if !check {
        let planned = write(project, Headers::Parse, &Edits::default())?;
        releases::point_out_newer(project, &planned);
        // The program ends here, and freeing millions of blocks one by one would only delay that.
        std::mem::forget(planned);
        return Ok(());
    }
    let planned = pending(project, Headers::Parse, &Edits::default())?;
    let mut problems = outdated(&planned);
    if project.migration.is_some() {
        problems
            .push(Diagnostic::new(format!("{} is not migrated yet", project.spec.display())).help("run `generate`"));
    }
    for change in &planned.changes {
        let state = if change.text.is_some() { "is not up to date" } else { "is no longer generated" };
        problems.push(Diagnostic::new(format!("{} {state}", change.path.display())).help("run `generate`"));
    }
    problems.finish(())
}

/// Makes `edits`, brings every generated file up to date, and warns of outdated reviews.
///
/// A review is not renewed while hand-written code calls only another ABI of its function.
pub fn write(project: &Project, headers: Headers, edits: &Edits) -> Result<Planned> {
    let planned = pending(project, headers, edits)?;
    let mut refusals = Diagnostics::default();
    for (_, error) in
        planned.plan.libraries.iter().flat_map(|it| &it.unmended).filter(|it| edits.renewed.contains(&it.0))
    {
        refusals.push(error.clone());
    }
    refusals.finish(())?;
    output::apply(&[&project.first[..], &planned.changes].concat())?;
    project.migration.iter().for_each(|report| eprint!("{report}"));
    eprint!("{}", outdated(&planned).as_warnings());
    eprintln!("{}: {} files changed", project.out.display(), planned.changes.len());
    Ok(planned)
}

/// The plan, with the changes to every generated file.
fn pending(project: &Project, headers: Headers, edits: &Edits) -> Result<Planned> {
    let mut planned = project.plan(headers, edits)?;
    let Planned { plan, changes, .. } = &mut planned;
    changes.extend(output::changes(&project.out, &emit::emit(plan, &project.surroundings()))?);
    if let Some(docs) = project.docs() {
        changes.extend(output::changes(&docs, &[("coverage.md".into(), report::page(plan))].into())?);
    }
    Ok(planned)
}

/// What of an overlay has no effect, and the reviews that a release has outdated.
fn outdated(Planned { spec, plan, .. }: &Planned) -> Diagnostics {
    let mut outdated = spec.unused.clone();
    for library in &plan.libraries {
        outdated.keep(library.outdated.clone().finish(()));
    }
    outdated
}
