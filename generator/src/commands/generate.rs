//! `generate` and `generate --check`.

use super::project::{Edits, Headers, Planned, Project};
use super::releases;
use crate::diagnostic::{Diagnostic, Diagnostics, Result};
use crate::resolve::plan::Plan;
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
    let mut problems = outdated(&planned.plan);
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
    output::apply(&planned.changes)?;
    eprint!("{}", outdated(&planned.plan).to_string().replace("error: ", "warning: "));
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

/// The reviews that a release has outdated.
fn outdated(plan: &Plan) -> Diagnostics {
    let mut outdated = Diagnostics::default();
    for library in &plan.libraries {
        outdated.keep(library.outdated.clone().finish(()));
    }
    outdated
}
