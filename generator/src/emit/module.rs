//! The files of a module: its root and a file for each topic.

use std::path::Path;

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::manual::{self, Notes};
use super::tokens::{self, ident, module_doc};
use super::{Files, Surroundings, conversions, device, families, format, forwards, handles, sys, types, wrappers};
use crate::facts::Release;
use crate::resolve::plan::{LibraryPlan, Membership, ModulePlan, QuirkPlan};
use crate::resolve::sys::{Load, SysPlan};

/// The files of a library's module, but for `sys`.
pub fn library(plan: &LibraryPlan, surroundings: &Surroundings) -> Files {
    let folder = Path::new("src").join(&plan.name);
    let by_topic =
        tokens::group(plan.wrappers.iter().filter(|it| !it.is_driver).map(|wrapper| (wrapper.topic.as_str(), wrapper)));
    let functions = by_topic.into_iter().map(|(topic, wrappers)| {
        (topic, tokens::functions(wrappers.into_iter().map(|it| (&it.signature, wrappers::wrapper(it)))))
    });
    let functions = forwards::by_topic(&plan.module.forwards).chain(functions);
    let definitions = plan.module.types.iter().map(|it| (it.topic.as_str(), types::definition(it)));
    let definitions = definitions.chain(plan.quirks.iter().map(|it| (it.topic.as_str(), quirk(it))));
    let bounds = plan.wrappers.iter().filter_map(|it| {
        Some((it.topic.as_str(), device::element_trait(it.element_trait.as_ref()?, tokens::visibility(it.public))))
    });
    let definitions = definitions.chain(bounds);
    let structs =
        plan.conversions.iter().map(conversions::structure).chain(plan.gathered.iter().map(conversions::gather));
    let structs = structs.chain([driver_calls(plan)]).collect();
    let mut reviewed = topics(&folder.join("reviewed"), definitions.chain(functions), structs);
    reviewed.entry(folder.join("reviewed/mod.rs")).or_default().extend(plan.tables.iter().map(conversions::table));

    let links = plan.member.as_ref().map(|Membership { family, backend, has_calls }| {
        families::links(family, backend, has_calls.then(|| std::iter::once((plan.name.as_str(), backend.as_str()))))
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
    let mut files = module(&folder, &library_doc(plan), &plan.module, common, own, surroundings);
    files.extend(reviewed);
    files.extend(loaded.map(|_| (folder.join("loaded.rs"), format::rust(loaded_constants(plan)))));
    files
}

/// The calls that the ownership core makes as they are, if any review gives one.
fn driver_calls(plan: &LibraryPlan) -> TokenStream {
    let methods = Vec::from_iter(plan.wrappers.iter().filter(|it| it.is_driver).map(wrappers::wrapper));
    let safety = tokens::safety("the review of each function says that it does what its method asks.");
    let block = quote!(#safety unsafe impl gpubind_support::DriverCalls for driver::Vendor { #(#methods)* });
    if methods.is_empty() { quote!() } else { block }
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
    let doc = format!("{}\n\nIt needs the Cargo feature `{}`.", plan.doc.trim_end(), plan.name);
    if snapshots.is_empty() {
        return doc;
    }
    let all = Vec::from_iter(releases.iter().map(ToString::to_string)).join(", ");
    let some = Vec::from_iter(snapshots.iter().map(|(release, _)| release.to_string())).join(", ");
    format!(
        "{doc}\n\nRecorded releases: {all}.\n\nRecorded from a development snapshot, which the shipped release may differ \
         from: {some}."
    )
}

/// The files of a library's `sys`.
pub fn raw(plan: &SysPlan) -> Files {
    let folder = Path::new("src").join(&plan.load.name);
    sys::files(plan).into_iter().map(|(path, text)| (folder.join(path), text)).collect()
}

/// The root of a module, which has the submodule `reviewed` and the hand-written ones. `common` has its shared types.
pub fn module(
    folder: &Path,
    doc: &str,
    plan: &ModulePlan,
    common: TokenStream,
    more: TokenStream,
    surroundings: &Surroundings,
) -> Files {
    let doc = module_doc(&Notes::of_exports(plan).added_to(doc));
    let (mounts, exports) = (manual::mounts(folder, &plan.manual, surroundings), manual::exports(plan));
    let shared = tokens::group(plan.shared.iter().map(|(name, public)| (*public, ident(name))));
    let shared = shared.into_iter().map(|(public, names)| {
        let visibility = tokens::visibility(public);
        quote!(#[allow(unused_imports)] #visibility use #common::{#(#names),*};)
    });
    let handles = plan.handles.iter().map(|handle| handles::handle(handle, &Notes::of(plan, &handle.name)));
    let root = quote! {
        #doc
        #mounts
        mod reviewed;

        #exports
        #[allow(unused_imports)]
        pub use reviewed::*;
        #(#shared)*

        #more
        #(#handles)*
    };
    Files::from([(folder.join("mod.rs"), format::rust(root))])
}

/// A folder with a file for each topic, and a root that holds `shared` and what they all import.
pub fn topics<'a>(folder: &Path, items: impl Iterator<Item = (&'a str, TokenStream)>, shared: TokenStream) -> Files {
    let topics = tokens::group(items);
    let names: Vec<_> = topics.iter().map(|(topic, _)| ident(topic)).collect();
    let root = quote! {
        //! What the spec's topics describe, a file for each.
        #![allow(unused_imports, clippy::field_reassign_with_default, clippy::let_and_return, clippy::needless_question_mark, clippy::redundant_field_names, clippy::too_many_arguments, clippy::unnecessary_cast, clippy::zero_ptr)]

        #(mod #names;)*

        #(pub use #names::*;)*

        use super::*;
        use core::time::Duration;
        use gpubind_support::{AtHome as _, Dim3, Error, ErrorKind, Exporter as _, Handle as _, Queue as _, Result, convert};

        #shared
    };
    let file = |(topic, items): (&str, Vec<TokenStream>)| {
        (folder.join(format!("{topic}.rs")), format::rust(quote!(use super::*; #(#items)*)))
    };
    topics.into_iter().map(file).chain([(folder.join("mod.rs"), format::rust(root))]).collect()
}
