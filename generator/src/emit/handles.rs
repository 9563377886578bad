//! The types around C handles.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::manual::Notes;
use super::tokens::{aliases, doc, ident, safety, span};
use crate::resolve::plan::{Destroy, HandlePlan, Ownership};
use crate::spec::Threads;

/// A handle's type and the methods that every one of its kind has. `notes` are those of its hand-written ones.
pub fn handle(plan: &HandlePlan, notes: &Notes<'_>) -> TokenStream {
    let name = ident(&plan.name);
    let others: Vec<String> =
        plan.aliases.iter().cloned().chain(notes.aliases()).filter(|it| *it != plan.name).collect();
    let (doc, aliases, clone) = (doc(&notes.added_to(&plan.doc)), aliases(&others), plan.clone.then(|| quote!(Clone,)));
    let inner = match plan.owned.as_ref().map(|owned| owned.threads) {
        None => quote!(gpubind_support::#name),
        Some(Threads::Local) => quote!(gpubind_support::Owned<gpubind_support::OneThread>),
        Some(Threads::Send) => quote!(gpubind_support::Owned<gpubind_support::OneThreadAtATime>),
        Some(Threads::Sync) => quote!(gpubind_support::Owned<gpubind_support::AnyThread>),
    };
    let methods =
        plan.owned.as_ref().map(methods).or_else(|| core_as_raw(plan)).map(|methods| quote!(impl #name { #methods }));
    let state = plan.owned.as_ref().and_then(|owned| owned.state.as_ref());
    let (repr, state) = (state.is_none().then(|| quote!(#[repr(transparent)])), state.into_iter());
    quote! {
        #doc
        #aliases
        #[derive(#clone Debug)]
        #repr
        pub struct #name(pub(crate) #inner #(, pub(crate) #state)*);

        #methods
    }
}

fn core_as_raw(plan: &HandlePlan) -> Option<TokenStream> {
    let (doc, c_type) = (doc(plan.as_raw.as_ref()?), plan.core_c_type.as_ref()?);
    Some(quote!(#doc pub fn as_raw(&self) -> #c_type { gpubind_support::Handle::raw(&self.0) as #c_type }))
}

fn methods(owned: &Ownership) -> TokenStream {
    let raw = owned.c_type.as_ref().map(|c_type| {
        let doc = "Takes over `raw`, which must be alive, have no other owner, and need nothing but `parents`.";
        let owning = constructor(owned, c_type, "from_parts", doc, owned.destroy.as_ref());
        let doc = "Stands for `raw` and never destroys it. It must live as long as `parents` do, or for good.";
        let lent = owned.lent.then(|| constructor(owned, c_type, "from_lent", doc, None));
        let read = match owned.by_value {
            true => {
                let safety = safety("the constructor boxed the struct, and the box lives as long as the handle.");
                quote!(let boxed = self.0.raw() as *const #c_type; #safety let raw = unsafe { *boxed }; raw)
            }
            false => quote!(self.0.raw() as #c_type),
        };
        let allow = owned.by_value.then(|| quote!(#[allow(clippy::let_and_return)]));
        quote! {
            #owning
            #lent

            /// The C handle. It stays valid while this value lives, and must not be destroyed.
            #allow
            pub fn as_raw(&self) -> #c_type { #read }
        }
    });
    let note = owned.destroy.as_ref().map(|Destroy { note, .. }| {
        let (text, aliases) = (doc(&note.text), aliases(&note.aliases));
        quote!(#[doc = ""] #text #aliases)
    });
    quote! {
        #raw

        /// Drops the handle, and reports the error that dropping it would ignore.
        ///
        /// If a clone or a child is still alive, the handle lives on with it.
        #note
        #[track_caller]
        pub fn close(self) -> crate::Result<()> { self.0.close() }
    }
}

fn constructor(
    owned: &Ownership,
    c_type: &syn::Type,
    name: &str,
    about: &str,
    destroy: Option<&Destroy>,
) -> TokenStream {
    let (name, doc, destroy) = (ident(name), doc(about), destroyer(destroy, c_type, owned.by_value));
    let word = if owned.by_value { quote!(Box::into_raw(Box::new(raw))) } else { quote!(raw) };
    let (param, state) = owned.state.as_ref().map(|state| (quote!(state: #state,), quote!(, state))).unzip();
    let safety = safety("the caller hands over a live handle, with the parents that it needs.");
    quote! {
        #doc
        #[allow(dead_code)]
        pub(crate) unsafe fn #name(
            raw: #c_type,
            home: Option<&gpubind_support::Device>,
            parents: Vec<Box<dyn core::any::Any>>,
            #param
        ) -> Self {
            const DESTROY: fn(usize) -> crate::Result<()> = #destroy;
            #safety
            let owned = unsafe { gpubind_support::Owned::new(#word as usize, (DESTROY, |_, raw| DESTROY(raw)), home, parents) };
            Self(owned #state)
        }
    }
}

fn destroyer(destroy: Option<&Destroy>, c_type: &syn::Type, by_value: bool) -> TokenStream {
    let safety = safety("`Owned` calls this once, with the handle that it was given, after its last use.");
    let unbox = quote!(unsafe { Box::from_raw(raw as *mut #c_type) });
    let Some(destroy) = destroy else {
        return if by_value { quote!(|raw| { #safety let _boxed = #unbox; Ok(()) }) } else { quote!(|_| Ok(())) };
    };
    let (function, spans) = (&destroy.function, destroy.calls.iter().map(|(releases, ..)| span(*releases)));
    let mut calls = Vec::from_iter(destroy.calls.iter().map(|(_, name, word, by_pointer)| {
        let (mutable, arg) = if *by_pointer { (quote!(mut), quote!(&raw mut raw)) } else { (quote!(), quote!(raw)) };
        let name = ident(name);
        let take = if by_value {
            quote!(#safety let #mutable raw = *#unbox;)
        } else {
            quote!(let #mutable raw = raw as #word;)
        };
        quote!(#take #safety unsafe { sys::#name(#arg) }?; Ok(()))
    }));
    let last = calls.pop();
    if calls.is_empty() {
        return quote!(|raw| { #last });
    }
    let indices = (0..calls.len()).map(Literal::usize_unsuffixed);
    quote!(|raw| match sys::LIBRARY.select(#function, &[#(#spans),*])? { #(#indices => { #calls })* _ => { #last } })
}
