//! Hand-written files: the one copy of each, and what a module that mounts them says in their place.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{self, ident};
use super::{Files, Surroundings};
use crate::resolve::plan::{ManualPlan, ModulePlan, Note, Plan};
use crate::spec::overlay::key_of;

/// The folder of the copies, in which each has the path that it has in the spec. No module can have this name.
pub const COPIES: &str = "src/hand-written";

/// The `cfg` under which the crate of a checkout is built from the spec's own files.
pub const ORIGINALS: &str = "gpubind_originals";

/// The copies, and in a checkout the list by which rustfmt finds the originals.
pub fn files(plan: &Plan, surroundings: &Surroundings) -> Files {
    let libraries = plan.libraries.iter().map(|it| &it.module).chain(plan.portable.iter().map(|it| &it.module));
    let modules = libraries.chain(plan.families.iter().flat_map(|it| [&it.own, &it.portable]));
    let all = BTreeMap::from_iter(modules.flat_map(|module| &module.manual).map(|file| (&file.path, file)));
    let included = all.values().flat_map(|file| &file.included).map(|(path, source)| (path, source));
    let sources = all.values().map(|file| (&file.path, &file.source)).chain(included);
    let mut files = Files::from_iter(sources.map(|(path, it)| (Path::new(COPIES).join(path), it.text.clone())));
    if surroundings.has_originals {
        let mount =
            |file: &&ManualPlan| format!("\n#[path = \"../spec/{}\"]\nmod {};\n", key_of(&file.path), file.module);
        let doc = "//! The hand-written files, for `spec/originals.rs`. Nothing compiles this.\n";
        let mounts = String::from_iter(all.values().filter(|file| !file.is_builtin).map(mount));
        files.insert("originals.rs".into(), doc.to_owned() + &mounts);
    }
    files
}

/// The `mod` lines of the module in `folder`.
///
/// A file that knows items of `sys` by other names than the user does is mounted beside a `sys` that has its names.
pub fn mounts(folder: &Path, files: &[ManualPlan], surroundings: &Surroundings) -> TokenStream {
    let up = "../".repeat(folder.iter().count());
    let mount = |file: &ManualPlan| {
        let (module, path, cfg) = (ident(&file.module), key_of(&file.path), ident(ORIGINALS));
        let (copy, original) =
            (format!("{up}{COPIES}/{path}").replacen("../src/", "", 1), format!("{up}../spec/{path}"));
        let paths = match surroundings.has_originals && !file.is_builtin {
            true => quote!(#[cfg_attr(#cfg, path = #original)] #[cfg_attr(not(#cfg), path = #copy)]),
            false => quote!(#[path = #copy]),
        };
        quote!(#paths pub(crate) mod #module;)
    };
    let (plain, apart): (Vec<_>, Vec<_>) = files.iter().partition(|file| file.renames.is_empty());
    let plain = TokenStream::from_iter(plain.into_iter().map(mount));
    if apart.is_empty() {
        return plain;
    }
    let renames = BTreeMap::from_iter(apart.iter().flat_map(|file| &file.renames));
    let (known, own) = (renames.keys().map(|name| ident(name)), renames.values().map(|name| ident(name)));
    let (modules, mounts) = (apart.iter().map(|file| ident(&file.module)), apart.iter().map(|file| mount(file)));
    quote! {
        #plain
        #[path = "."]
        mod with_builtin_names {
            #[allow(unused_imports)]
            use super::*;
            #(#mounts)*

            #[allow(unused_imports)]
            mod sys {
                pub use super::super::sys::*;
                pub use super::super::sys::{#(#own as #known),*};
            }
        }
        #[allow(unused_imports)]
        pub(crate) use with_builtin_names::{#(#modules),*};
    }
}

/// The notes of a module's hand-written functions, whose own documentation cannot be added to.
pub struct Notes<'a>(Vec<&'a (String, Note)>);

impl<'a> Notes<'a> {
    /// Those of the type or free function `name`.
    pub fn of(plan: &'a ModulePlan, name: &str) -> Self {
        Self::with_owner(plan, |owner| owner == name)
    }

    /// Those of the types and free functions that the files themselves export.
    pub fn of_exports(plan: &'a ModulePlan) -> Self {
        Self::with_owner(plan, |owner| plan.manual.iter().flat_map(|file| &file.exports).any(|name| name == owner))
    }

    fn with_owner(plan: &'a ModulePlan, is_wanted: impl Fn(&str) -> bool) -> Self {
        let all = plan.manual.iter().flat_map(|file| &file.notes);
        Self(all.filter(|(path, _)| path.split("::").next().is_some_and(&is_wanted)).collect())
    }

    /// `doc`, with a section that lists them.
    pub fn added_to(&self, doc: &str) -> String {
        let line = |(path, note): &&(String, Note)| {
            format!("\n- [`{path}()`]: {}", Vec::from_iter(note.text.split_whitespace()).join(" "))
        };
        let heading = if self.0.is_empty() { "" } else { "\n\n# The C functions behind hand-written wrappers\n" };
        format!("{}{heading}{}", doc.trim_end(), String::from_iter(self.0.iter().map(line)))
    }

    /// The names of their C functions.
    pub fn aliases(&self) -> BTreeSet<String> {
        self.0.iter().flat_map(|(_, note)| note.aliases.iter().cloned()).collect()
    }
}

/// Re-exports the public items of the files. rustdoc finds each by the C functions behind it.
pub fn exports(plan: &ModulePlan) -> TokenStream {
    let of_file = |file: &ManualPlan| {
        let aliases =
            |name: &String| Vec::from_iter(Notes::of(plan, name).aliases().into_iter().filter(|it| it != name));
        let groups = tokens::group(file.exports.iter().map(|name| (aliases(name), ident(name))));
        let module = ident(&file.module);
        TokenStream::from_iter(groups.into_iter().map(|(aliases, names)| {
            let aliases = tokens::aliases(&aliases);
            quote!(#aliases pub use #module::{#(#names),*};)
        }))
    };
    plan.manual.iter().map(of_file).collect()
}
