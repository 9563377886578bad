//! Keeping the names in `sys` that a user's lock has published.
//!
//! A user may have recorded a release before the built-in spec did. The user's programs then have one name for an ABI
//! and the built-in code another, so that code is given the user's.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use proc_macro2::{TokenStream, TokenTree};

use crate::diagnostic::{Diagnostics, Source};
use crate::merge::Api;
use crate::resolve::sys;
use crate::spec::{LibrarySpec, Manual, Spec, is_builtin};

/// For each built-in name, the user's.
type Renames = HashMap<String, String>;

/// Makes the `apis` of the spec's libraries name their items as the user knows them.
pub fn keep(spec: &mut Spec, apis: &mut [Option<Api>], errors: &mut Diagnostics) {
    let mut all = HashMap::<String, Renames>::new();
    for (library, api) in spec.libraries.iter_mut().zip(apis) {
        let below = library.settings.depends.iter().filter_map(|name| all.get(name.as_str()));
        let mut renames: Renames = below.flat_map(Clone::clone).collect();
        renames.extend(api.iter_mut().flat_map(|api| rename(library, api)));
        for file in library.manual.iter_mut().filter(|file| !renames.is_empty() && is_builtin(&file.start())) {
            if let Some(renamed) = errors.keep(Manual::read(renamed(&file.source, &renames))) {
                *file = renamed;
            }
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

fn renamed(source: &Source, renames: &Renames) -> Arc<Source> {
    let (mut found, mut text) = (Vec::new(), source.text.clone());
    find(text.parse().expect("the file has been read"), renames, &mut found);
    found.into_iter().rev().for_each(|(range, name)| text.replace_range(range, name));
    Arc::new(Source { path: source.path.clone(), text })
}

fn find<'a>(tokens: TokenStream, renames: &'a Renames, found: &mut Vec<(Range<usize>, &'a str)>) {
    let tokens = Vec::from_iter(tokens);
    for (at, token) in tokens.iter().enumerate() {
        match (token, &tokens[..at]) {
            (TokenTree::Group(group), _) => find(group.stream(), renames, found),
            // That module has one function for all the values of a constant.
            (_, [.., TokenTree::Ident(module), TokenTree::Punct(_), TokenTree::Punct(_)]) if module == "loaded" => {}
            (TokenTree::Ident(name), _) => {
                found.extend(renames.get(&name.to_string()).map(|own| (name.span().byte_range(), own.as_str())));
            }
            _ => {}
        }
    }
}
