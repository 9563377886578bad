//! Which declarations a release has just as the one before it. Most are, and those need no comparing.

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::Api;
use crate::facts::{Facts, Part, Type};

/// For each release, the types that the one before it lacks or defines otherwise, and those that reach such a type.
pub struct History<'a> {
    api: &'a Api,
    touched: Vec<HashSet<&'a str>>,
}

impl<'a> History<'a> {
    pub fn new(api: &'a Api) -> Self {
        let later = api.releases.windows(2).map(|pair| touched(&pair[0], &pair[1]));
        Self { api, touched: [HashSet::new()].into_iter().chain(later).collect() }
    }

    /// Whether the type `name` is in `release` as it was in the one before. Both must have it.
    pub fn keeps_type(&self, release: usize, name: &str) -> bool {
        !self.touched[release].contains(name)
    }

    /// The same for a function. Of a status, only the type's name counts.
    pub fn keeps_function(&self, release: usize, name: &str) -> bool {
        let (old, new, rules) = (&self.api.releases[release - 1], &self.api.releases[release], &self.api.rules);
        let (before, function) = (&old.functions[name], &new.functions[name]);
        let is_kept =
            |ty: &Type| ty.parts().into_iter().filter_map(Part::named).all(|it| self.keeps_type(release, it.0));
        before == function
            && function.signature.params.iter().all(|param| is_kept(&param.ty))
            && (is_kept(&function.signature.returns)
                || rules.status(new, name).is_some_and(|status| rules.status(old, name) == Some(status)))
    }
}

fn touched<'a>(old: &Facts, new: &'a Facts) -> HashSet<&'a str> {
    let (mut users, mut pending) = (HashMap::<&str, Vec<&str>>::new(), Vec::new());
    for (name, decl) in &new.types {
        if old.types.get(name).is_some_and(|before| before.definition == decl.definition) {
            let used = decl.definition.parts().into_iter().filter_map(Part::named);
            used.for_each(|(used, _)| users.entry(used).or_default().push(name));
        } else {
            pending.push(name.as_str());
        }
    }
    let mut touched = HashSet::new();
    while let Some(name) = pending.pop() {
        pending.extend(users.remove(name).into_iter().flatten());
        touched.insert(name);
    }
    touched
}
