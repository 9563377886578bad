//! The reviews of `common/` and of a family's folder, which each library takes under its own prefix.

use super::{Common, Entries, Family, FunctionSpec, Settings, Spec, Text, Topic, Topics};
use crate::diagnostic::Diagnostics;

/// The folder that a library with these `settings` implements.
fn folder<'a>(settings: &Settings, common: &'a Common, families: &'a [Family]) -> Option<&'a Common> {
    let family = settings.family.as_ref().and_then(|name| families.iter().find(|it| it.name == name.value));
    settings.portable.then_some(common).or(family.map(|it| &it.common))
}

/// The reviews that such a library takes, under the names of its own functions.
pub fn reviews(settings: &Settings, common: &Common, families: &[Family]) -> Topics {
    let Some((prefix, folder)) = settings.prefix.as_ref().zip(folder(settings, common, families)) else {
        return Topics(Vec::new());
    };
    let own = |(key, entry): &(Text, FunctionSpec)| {
        (key.with(format!("{prefix}{key}")), FunctionSpec { is_shared: true, ..entry.clone() })
    };
    let topics = folder.topics.0.iter().filter(|(_, topic)| !topic.functions.0.is_empty()).map(|(name, topic)| {
        (name.clone(), Topic { functions: Entries(topic.functions.iter().map(own).collect()), ..Topic::default() })
    });
    Topics(topics.collect())
}

/// Reports each `prefix` that takes no reviews, and the reviews of a folder whose libraries have none.
pub fn check(spec: &Spec, errors: &mut Diagnostics) {
    let settings = || spec.libraries.iter().map(|library| &library.settings);
    for prefix in settings().filter(|it| !it.portable && it.family.is_none()).flat_map(|it| &it.prefix) {
        errors.push(prefix.error("`prefix` would have no effect without `portable` or a `family`"));
    }
    for shared in spec.families.iter().map(|family| &family.common).chain([&spec.common]) {
        let is_member =
            |it: &&Settings| folder(it, &spec.common, &spec.families).is_some_and(|it| std::ptr::eq(it, shared));
        let members = Vec::from_iter(settings().filter(is_member));
        if members.is_empty() || members.iter().any(|it| it.prefix.is_some()) {
            continue;
        }
        for (_, key, _) in shared.topics.all(|topic| &topic.functions).filter(|(.., entry)| !entry.is_builtin) {
            errors.push(
                key.error("no library takes this review").help("give each a `prefix`, or move it to one's folder"),
            );
        }
    }
}
