//! The files of a module: its root, the hand-written files, and a file for each topic.

use std::path::Path;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::tokens::{self, ident, module_doc};
use super::{Files, conversions, families, format, handles, sys, types, wrappers};
use crate::facts::Release;
use crate::resolve::plan::{LibraryPlan, ManualPlan, Membership, ModulePlan, QuirkPlan};
use crate::resolve::sys::{Load, SysPlan};

/// The files of a library's module, but for `sys`.
pub fn library(plan: &LibraryPlan) -> Files {
    let folder = Path::new("src").join(&plan.name);
    let by_topic = tokens::group(plan.wrappers.iter().map(|wrapper| (wrapper.topic.as_str(), wrapper)));
    let functions = by_topic.into_iter().map(|(topic, wrappers)| {
        (topic, tokens::functions(wrappers.into_iter().map(|it| (&it.signature, wrappers::wrapper(it)))))
    });
    let definitions = plan.module.types.iter().map(|it| (it.topic.as_str(), types::definition(it)));
    let definitions = definitions.chain(plan.quirks.iter().map(|it| (it.topic.as_str(), quirk(it))));
    let (tables, structs) =
        (plan.tables.iter().map(conversions::table), plan.conversions.iter().map(conversions::structure));
    let reviewed = topics(&folder.join("reviewed"), definitions.chain(functions), quote!(#(#tables)* #(#structs)*));

    let links = plan.member.as_ref().map(|Membership { family, backend }| {
        families::links(family, backend, [(plan.name.as_str(), backend.as_str())].into_iter())
    });
    let common = if links.is_some() { quote!(self::family) } else { quote!(crate::common) };
    let loaded = (!plan.loaded.is_empty()).then(|| {
        quote!(
            pub(crate) mod loaded;
        )
    });
    let own = quote! {
        #loaded
        pub mod sys;
        #links

        /// The C library: whether it loads, from which file, and which release it is.
        pub fn library() -> &'static crate::Library { &sys::LIBRARY }
    };
    let mut files = module(&folder, &library_doc(plan), &plan.module, common, own);
    files.extend(reviewed);
    files.extend(loaded.map(|_| (folder.join("loaded.rs"), format::rust(loaded_constants(plan)))));
    files
}

/// A function for each constant whose value on the loaded release hand-written code asks for.
fn loaded_constants(plan: &LibraryPlan) -> TokenStream {
    let names = plan.loaded.keys().map(|name| ident(name));
    let constants = plan.loaded.values().map(conversions::constant);
    quote! {
        //! The numbers of constants on the loaded release. One that it lacks is `Unsupported`.
        #![allow(dead_code, non_snake_case)]

        use gpubind_support::{Result, convert};

        use super::sys;

        #(
            #[inline]
            #[track_caller]
            pub(crate) fn #names<T: convert::Integer>() -> Result<T> { #constants.value(&sys::LIBRARY) }
        )*
    }
}

fn quirk(plan: &QuirkPlan) -> TokenStream {
    let end = |release: Option<Release>| match release.map(|it| [it.major, it.minor].map(Literal::u32_unsuffixed)) {
        Some([major, minor]) => quote!(Some(gpubind_support::loader::Release::new(#major, #minor))),
        None => quote!(None),
    };
    let value = match plan.releases.map(|it| [it.from, it.before].map(end)) {
        Some([from, before]) => quote!(gpubind_support::loader::Quirk::new(&sys::LIBRARY, #from, #before)),
        None => quote!(gpubind_support::loader::Quirk::NEVER),
    };
    let (doc, name) = (tokens::doc(&plan.doc), ident(&plan.name));
    quote!(#doc pub(crate) static #name: gpubind_support::loader::Quirk = #value;)
}

/// A library's documentation, with its releases if any was recorded from a snapshot.
fn library_doc(plan: &LibraryPlan) -> String {
    let Load { releases, snapshots, .. } = &plan.sys.load;
    if snapshots.is_empty() {
        return plan.doc.clone();
    }
    let all = Vec::from_iter(releases.iter().map(ToString::to_string)).join(", ");
    let some = Vec::from_iter(snapshots.iter().map(|(release, _)| release.to_string())).join(", ");
    format!(
        "{}\n\nRecorded releases: {all}.\n\nRecorded from a development snapshot, which the shipped release may differ \
         from: {some}.",
        plan.doc.trim_end()
    )
}

/// The files of a library's `sys`.
pub fn raw(plan: &SysPlan) -> Files {
    let folder = Path::new("src").join(&plan.load.name);
    sys::files(plan).into_iter().map(|(path, text)| (folder.join(path), text)).collect()
}

/// The root of a module, which has the submodule `reviewed`, and its hand-written files. `common` has its shared types.
pub fn module(folder: &Path, doc: &str, plan: &ModulePlan, common: TokenStream, more: TokenStream) -> Files {
    let doc = module_doc(doc);
    let modules = plan.manual.iter().map(|file| ident(&file.module));
    let exports = plan.manual.iter().filter(|file| !file.exports.is_empty()).map(|file| {
        let (module, names) = (ident(&file.module), file.exports.iter().map(|name| ident(name)));
        quote!(pub use #module::{#(#names),*};)
    });
    let shared = tokens::group(plan.shared.iter().map(|(name, public)| (*public, ident(name))));
    let shared = shared.into_iter().map(|(public, names)| {
        let visibility = tokens::visibility(public);
        quote!(#[allow(unused_imports)] #visibility use #common::{#(#names),*};)
    });
    let handles = plan.handles.iter().map(handles::handle);
    let root = quote! {
        #doc
        #(pub(crate) mod #modules;)*
        mod reviewed;

        #(#exports)*
        #[allow(unused_imports)]
        pub use reviewed::*;
        #(#shared)*

        #more
        #(#handles)*
    };
    let mut files = Files::from([(folder.join("mod.rs"), format::rust(root))]);
    files.extend(plan.manual.iter().map(|file| (folder.join(format!("{}.rs", file.module)), manual(file))));
    files
}

/// A folder with a file for each topic, and a root that holds `shared` and what they all import.
pub fn topics<'a>(folder: &Path, items: impl Iterator<Item = (&'a str, TokenStream)>, shared: TokenStream) -> Files {
    let topics = tokens::group(items);
    let names: Vec<_> = topics.iter().map(|(topic, _)| ident(topic)).collect();
    let root = quote! {
        //! What the spec's topics describe, a file for each.
        #![allow(unused_imports, clippy::field_reassign_with_default, clippy::let_and_return, clippy::needless_question_mark, clippy::too_many_arguments, clippy::unnecessary_cast)]

        #(mod #names;)*

        #(pub use #names::*;)*

        use super::*;
        use core::time::Duration;
        use gpubind_support::{AtHome as _, Dim3, Error, ErrorKind, Handle as _, Result, convert};

        #shared
    };
    let file = |(topic, items): (&str, Vec<TokenStream>)| {
        (folder.join(format!("{topic}.rs")), format::rust(quote!(use super::*; #(#items)*)))
    };
    topics.into_iter().map(file).chain([(folder.join("mod.rs"), format::rust(root))]).collect()
}

/// A hand-written file as it is, with the C functions behind its own and their releases, and `#[inline]` as on the rest.
fn manual(plan: &ManualPlan) -> String {
    let mut text = plan.source.text.clone();
    let indent = |start: usize| " ".repeat(start - text[..start].rfind('\n').map_or(0, |at| at + 1));
    let mut insertions = Vec::new();
    for (summary_end, start, note) in &plan.notes {
        let indent = indent(*start);
        let lines = note.text.lines().map(|line| format!("/// {line}").trim_end().to_owned());
        let doc = lines.collect::<Vec<_>>().join(&format!("\n{indent}"));
        insertions.push(match summary_end {
            Some(end) => (*end, format!("\n{indent}///\n{indent}{doc}")),
            None => (*start, format!("{doc}\n{indent}")),
        });
        if !note.aliases.is_empty() {
            insertions.push((*start, format!("#[doc(alias(\"{}\"))]\n{indent}", note.aliases.join("\", \""))));
        }
    }
    insertions.extend(plan.not_inline.iter().map(|&start| (start, format!("#[inline]\n{}", indent(start)))));
    insertions.sort_by_key(|(offset, _)| *offset);
    insertions.iter().rev().for_each(|(offset, more)| text.insert_str(*offset, more));
    text
}
