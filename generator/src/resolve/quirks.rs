//! The quirks that a library's hand-written code can ask about.

use super::naming::{self, Names};
use super::plan::QuirkPlan;
use crate::diagnostic::Diagnostics;
use crate::spec::{Text, Topics};

/// The names that `common/` declares, so that shared code can ask about them on every library.
pub fn declared<'a>(common: &'a Topics, errors: &mut Diagnostics) -> Vec<(&'a str, &'a Text)> {
    let names = common.all(|topic| &topic.quirks).map(|(topic, name, quirk)| {
        if quirk.releases.is_some() {
            errors.push(name.error("the releases of a quirk belong in a library's folder"));
        }
        (topic, name)
    });
    names.collect()
}

/// A library's own quirks, and the `shared` ones that it does not have.
pub fn plan(topics: &Topics, shared: &[(&str, &Text)], names: &mut Names, errors: &mut Diagnostics) -> Vec<QuirkPlan> {
    let own: Vec<_> = topics.all(|topic| &topic.quirks).map(|(topic, name, it)| (topic, name, Some(it))).collect();
    let absent = shared.iter().filter(|(_, name)| !own.iter().any(|(_, other, _)| other.value == name.value));
    let mut plans = Vec::new();
    for (topic, name, quirk) in own.iter().copied().chain(absent.map(|&(topic, name)| (topic, name, None))) {
        if quirk.is_some_and(|quirk| quirk.releases.is_none() || quirk.doc.is_none()) {
            errors.push(name.error("a library's quirk needs `releases` and `doc`"));
        }
        if errors.keep(naming::identifier(name)).is_some() {
            names.claim_in(Some(topic), name, &name.place, errors);
        }
        plans.push(QuirkPlan {
            topic: topic.to_owned(),
            name: name.value.clone(),
            doc: quirk.and_then(|quirk| quirk.doc.as_deref()).map_or("No release has it.".to_owned(), String::clone),
            releases: quirk.and_then(|quirk| quirk.releases),
        });
    }
    plans
}
