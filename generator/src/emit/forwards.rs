//! The methods that only call the ownership core's.

use proc_macro2::TokenStream;
use quote::quote;

use super::tokens::{self, aliases, doc, ident, safety};
use crate::resolve::plan::{Forward, Held, Passed};

/// An `impl` for each handle of each topic.
pub fn by_topic(plans: &[Forward]) -> impl Iterator<Item = (&str, TokenStream)> {
    let groups = tokens::group(plans.iter().map(|plan| ((plan.topic.as_str(), ident(&plan.owner)), method(plan))));
    groups.into_iter().map(|((topic, owner), methods)| (topic, quote!(impl #owner { #(#methods)* })))
}

fn method(plan: &Forward) -> TokenStream {
    let args = plan.args.iter().map(|(name, passed)| match (ident(name), passed) {
        (name, Passed::Plain) => quote!(#name),
        (name, Passed::Raw) => quote!(#name as usize),
        (name, Passed::Handle) => quote!(#name.0),
        (name, Passed::Lent) => quote!(&#name.0),
        (name, Passed::Through(method)) => {
            let method = ident(method);
            quote!(#name.#method())
        }
    });
    let (target, signature) = (ident(&plan.target), &plan.signature);
    let args = args.chain(plan.last.iter().map(|value| quote!(#value)));
    let call = quote!(self.0.#target(#(#args),*));
    let mut body = match plan.handle.as_ref().map(|(handle, held)| (ident(handle), held)) {
        None if let (true, syn::ReturnType::Type(_, c_type)) = (plan.gives_raw, &signature.output) => {
            quote!(#call as #c_type)
        }
        None => call,
        Some((handle, Held::Cloned)) if plan.args.iter().any(|it| matches!(it.1, Passed::Raw)) => {
            quote!(#handle(#call))
        }
        Some((handle, Held::Cloned)) => quote!(#handle(#call.clone())),
        Some((handle, Held::Fallible)) => quote!(#call.map(#handle)),
        Some((handle, Held::Optional)) => quote!(Ok(#call?.map(#handle))),
    };
    if matches!(signature.safety, syn::Safety::Unsafe(_)) {
        let safety = safety("the caller owes the same.");
        body = quote!(#safety unsafe { #body });
    }
    let (doc, aliases, tracked) =
        (doc(&plan.doc), aliases(&plan.aliases), plan.can_fail.then(|| quote!(#[track_caller])));
    quote!(#doc #aliases #tracked pub #signature { #body })
}
