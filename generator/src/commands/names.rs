//! Keeping the names in `sys` that a user's lock has published.
//!
//! A user may have recorded a release before the built-in spec did. The user's programs then have one name for an ABI
//! and the built-in code another, so that code is mounted beside a `sys` of its own, which gives it the user's items.

use std::collections::HashMap;

use crate::diagnostic::Diagnostics;
use crate::merge::Api;
use crate::resolve::sys;
use crate::spec::mentions::Form;
use crate::spec::{LibrarySpec, Manual, Spec, is_builtin};

/// For each built-in name, the user's.
type Renames = HashMap<String, String>;

/// Makes the `apis` of the spec's libraries name their items as the user knows them.
pub fn keep(spec: &mut Spec, apis: &mut [Option<Api>]) {
    let mut all = HashMap::<String, Renames>::new();
    for (library, api) in spec.libraries.iter_mut().zip(apis) {
        let below = library.settings.depends.iter().filter_map(|name| all.get(name.as_str()));
        let mut renames: Renames = below.flat_map(Clone::clone).collect();
        renames.extend(api.iter_mut().flat_map(|api| rename(library, api)));
        for file in library.manual.iter_mut().filter(|file| !renames.is_empty() && is_builtin(&file.start())) {
            translate(file, &renames);
        }
        all.insert(library.name.clone(), renames);
    }
}

fn rename(library: &LibrarySpec, api: &mut Api) -> Renames {
    let published = &library.lock.published;
    if !library.layers.as_ref().is_some_and(|layers| api.name_as(&layers.naming(published))) {
        return Renames::new();
    }
    let mut builtin = api.clone();
    builtin.name_as(published);
    names(library, &builtin).into_iter().zip(names(library, api)).filter(|(builtin, own)| builtin != own).collect()
}

/// The names of the items of `sys`, in an order that does not depend on them.
fn names(library: &LibrarySpec, api: &Api) -> Vec<String> {
    // Planning the crate reports the errors.
    let plan = sys::plan(&library.name, &library.settings, api, &[], &mut Diagnostics::default());
    let symbols = plan.functions.into_iter().map(|it| it.ident).chain(plan.data.into_iter().map(|it| it.ident));
    symbols
        .chain(plan.types.into_iter().map(|it| it.ident))
        .chain(plan.constants.into_iter().map(|it| it.ident))
        .collect()
}

/// Notes which of the `renames` a file needs, and has its paths checked under the user's names.
fn translate(file: &mut Manual, renames: &Renames) {
    // The module `loaded` has one function for all the values of a constant.
    let paths = file.mentions.paths.iter_mut().filter(|it| it.form != Form::Text).map(|it| &mut it.path);
    for segment in paths.filter(|path| !path.iter().any(|it| it == "loaded")).flatten() {
        if let Some(own) = renames.get(segment) {
            file.renames.insert(std::mem::replace(segment, own.clone()), own.clone());
        }
    }
}
