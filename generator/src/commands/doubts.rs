//! What the recorded releases show to be wrong with, or missing from, one that is being added.

use crate::diagnostic::Diagnostic;
use crate::facts::{Facts, Release, Value};
use crate::spec::Settings;

/// Refuses a release number that the headers contradict, where the spec does not say how they tell it.
///
/// Macros that spelled the number of each recorded release are taken to spell this one's.
pub fn check_number(settings: &Settings, recorded: &[Facts], new: &Facts) -> Result<(), Diagnostic> {
    let weights = settings.load.release.as_ref().and_then(|it| it.weights.as_ref()).map(|it| &it.value[..]);
    let read = |facts: &Facts, name: &str| {
        let number = |name: &str| match facts.constants.get(name)?.value {
            Value::Integer(value) => u32::try_from(value.get()).ok(),
            _ => None,
        };
        match (name.contains("MAJOR"), weights) {
            (true, _) => Some(Release { major: number(name)?, minor: number(&name.replace("MAJOR", "MINOR"))? }),
            (false, Some(&[major, minor])) if name.contains("VERSION") => Some(Release {
                major: number(name)?.checked_div(major)?,
                minor: (number(name)? % major).checked_div(minor)?,
            }),
            _ => None,
        }
    };
    let is_telling = |name: &&String| recorded.iter().all(|old| read(old, name) == Some(old.release));
    let names =
        new.constants.keys().filter(|_| settings.scan.release.is_none() && !recorded.is_empty()).filter(is_telling);
    let told = Vec::from_iter(names.filter_map(|name| Some((name, read(new, name)?))));
    match told.first().filter(|_| told.iter().all(|(_, release)| *release != new.release)) {
        Some((name, told)) => Err(Diagnostic::new(format!(
            "by `{name}`, these headers are of {} {told}, not {}",
            new.library, new.release
        ))
        .help("name the right folder or release; if that macro is no release number, say what is in `[scan.release]`")),
        None => Ok(()),
    }
}

/// A warning for each header that the spec lists and `new` lacks, and for headers that a recorded release has too.
pub fn warnings(settings: &Settings, recorded: &[Facts], new: &Facts) -> Vec<String> {
    let (scan, name, release) = (&settings.scan, &new.library, new.release);
    let listed = scan.optional.iter().chain(scan.cxx.iter().flat_map(|cxx| &cxx.headers));
    let missing = listed.filter(|header| !new.headers.contains_key(header.as_str())).map(|header| {
        let mut having = recorded.iter().filter(|old| old.headers.contains_key(header.as_str()));
        let beside = [having.clone().rfind(|old| old.release <= release), having.find(|old| old.release > release)];
        let beside = Vec::from_iter(beside.into_iter().flatten());
        let is_lost =
            |it: &&String| !new.functions.contains_key(*it) && beside.iter().all(|old| old.functions.contains_key(*it));
        let lost = beside.iter().take(1).flat_map(|old| old.functions.keys()).filter(is_lost);
        let lost = Vec::from_iter(lost.map(|function| format!("`{function}`"))).join(", ");
        let releases = Vec::from_iter(beside.iter().map(|old| old.release.to_string())).join(" and ");
        let loss = match (beside.is_empty(), lost.is_empty()) {
            (true, _) => "No recorded release has it".to_owned(),
            (false, true) => format!("No function of {releases} is lost"),
            (false, false) => format!("These functions of {releases} are `Unsupported` on it: {lost}"),
        };
        format!("{name} {release} has no {header}, so what that declares is not recorded. {loss}")
    });
    let copied =
        recorded.iter().find(|old| old.release != release && old.headers == new.headers && scan.release.is_none());
    missing
        .chain(
            copied
                .map(|old| format!("{name} {release} has the very headers of {}; are they left from it?", old.release)),
        )
        .collect()
}
