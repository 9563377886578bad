//! What the loader is told: where the library is, its symbols, and what its status codes mean.

use proc_macro2::{Ident, Literal, TokenStream};
use quote::{format_ident, quote};

use super::{ident, number};
use crate::emit::trampolines;
use crate::merge::Span;
use crate::resolve::sys::{Code, Load, Message, ReleaseSource, Search, Status, Syntax, SysPlan};

pub(super) fn check_ident(status: &str) -> Ident {
    format_ident!("check_{status}")
}

pub(super) fn library(plan: &SysPlan) -> TokenStream {
    let description = description(&plan.load);
    let functions = plan.functions.iter().map(|function| (&function.symbol, function.slot));
    let symbols = functions.chain(plan.data.iter().map(|data| (&data.symbol, data.slot))).map(|(symbol, slot)| {
        let (span, others) = (bits(slot.span), bits(slot.others));
        quote!(loader::Symbol::new(#symbol, #span, #others))
    });
    let count = Literal::usize_unsuffixed(plan.functions.len() + plan.data.len());
    let statuses = plan.statuses.iter().map(status);
    let exceptions = plan.exceptions.as_ref().map(|exceptions| {
        let package = ident(&trampolines::package(&plan.load.name).replace('-', "_"));
        let (error, exclusive) = (optional(exceptions.error.as_ref().map(manual)), exceptions.exclusive);
        quote! {
            use #package as _;

            pub(crate) static EXCEPTIONS: loader::Exceptions = loader::Exceptions::new(#error, #exclusive);
        }
    });
    let kinds = plan.statuses.iter().any(|status| !status.codes.is_empty()).then(|| {
        quote!(
            use gpubind_support::ErrorKind;
        )
    });
    quote! {
        //! What the loader is told. In a set of releases, the lowest bit stands for the oldest.
        #![allow(
            clippy::undocumented_unsafe_blocks,
            reason = "the generator checked each function that these tables name against the headers"
        )]

        #kinds
        use gpubind_support::loader::{self, Library, Release};

        pub(crate) static LIBRARY: Library = unsafe { Library::new(&DESCRIPTION, &SYMBOLS) };

        static DESCRIPTION: loader::Description = #description;

        #exceptions
        #(#statuses)*

        static SYMBOLS: [loader::Symbol; #count] = [#(#symbols),*];
    }
}

fn bits(span: Span) -> Literal {
    format!("{:#b}", span.0).parse().expect("that is a literal")
}

fn optional(value: Option<impl quote::ToTokens>) -> TokenStream {
    value.map_or(quote!(None), |value| quote!(Some(#value)))
}

/// A hand-written function, whose path starts at the library's module.
fn manual(path: &Syntax) -> TokenStream {
    quote!(super::super::#path)
}

fn description(load: &Load) -> TokenStream {
    let Load { name, variable, compatible, install, .. } = load;
    let releases = load.releases.iter().map(|release| {
        let (major, minor) = (number(release.major), number(release.minor));
        quote!(Release::new(#major, #minor))
    });
    let (unix, windows, probe) = (search(&load.unix), search(&load.windows), optional(load.probe.as_ref()));
    let sibling = optional(load.sibling.as_deref().map(ident).map(|module| quote!(&crate::#module::sys::LIBRARY)));
    let check = optional(load.check.as_ref().map(manual));
    let sources = load.release.iter().map(source);
    quote! {
        loader::Description {
            name: #name,
            variable: #variable,
            releases: &[#(#releases),*],
            unix: #unix,
            windows: #windows,
            sibling: #sibling,
            probe: #probe,
            check: #check,
            release: &[#(loader::ReleaseSource::#sources),*],
            compatible: #compatible,
            install: #install,
        }
    }
}

fn search(Search { names, roots, folders, companions }: &Search) -> TokenStream {
    quote! {
        loader::Search {
            names: &[#(#names),*],
            roots: &[#(#roots),*],
            folders: &[#(#folders),*],
            companions: &[#(#companions),*],
        }
    }
}

fn source(source: &ReleaseSource) -> TokenStream {
    let weighted = |form, symbol: &str, weights: [u32; 2]| {
        let [major, minor] = weights.map(number);
        quote!(#form(#symbol, #major, #minor))
    };
    match source {
        ReleaseSource::Pair(symbol) => quote!(Pair(#symbol)),
        ReleaseSource::Written(symbol, major, minor) => weighted(quote!(Written), symbol, [*major, *minor]),
        ReleaseSource::Returned(symbol, major, minor) => weighted(quote!(Returned), symbol, [*major, *minor]),
        ReleaseSource::Manual(path) => {
            let function = manual(path);
            quote!(Manual(#function))
        }
        ReleaseSource::FileName => quote!(FileName),
        ReleaseSource::Sibling => quote!(Sibling),
        ReleaseSource::Unknown => quote!(Unknown),
    }
}

fn status(status: &Status) -> TokenStream {
    let (check, table, success) =
        (check_ident(&status.name), format_ident!("CODES_{}", status.name), number(status.success));
    let message = optional(status.message.as_ref().map(|message| match message {
        Message::Returned(symbol) => quote!(loader::Message::Returned(#symbol)),
        Message::Written(symbol) => quote!(loader::Message::Written(#symbol)),
    }));
    let codes = status.codes.iter().map(|Code { value, name, kind, span }| {
        let (value, kind, span) = (number(*value), ident(kind), bits(*span));
        quote!((#value, #name, ErrorKind::#kind, #span))
    });
    quote! {
        /// Turns a status that `function` gave into a result.
        #[allow(dead_code, reason = "no function may return this type")]
        #[inline]
        #[track_caller]
        pub(crate) fn #check(function: &'static str, code: i64) -> gpubind_support::Result<()> {
            match code as i32 {
                #success => { loader::succeeded(function); Ok(()) }
                code => Err(unsafe { LIBRARY.failure(&#table, function, code) }),
            }
        }

        static #table: loader::Status = loader::Status { success: #success, message: #message, codes: &[#(#codes),*] };
    }
}
