//! The wrappers of functions and variables. Each is one look into the symbol table and one call, to build quickly.

use proc_macro2::{Literal, TokenStream};
use quote::quote;

use super::library::check_ident;
use super::{doc, ident};
use crate::resolve::sys::{SysFunction, SysPlan};

/// The attributes at the top of the file.
pub(super) fn allowances(plan: &SysPlan) -> TokenStream {
    let shared = plan.exceptions.as_ref().map(|_| {
        quote!(#![allow(clashing_extern_declarations, clippy::needless_question_mark, reason = "one form serves all signatures")])
    });
    quote! {
        #shared
        #![allow(
            unsafe_op_in_unsafe_fn,
            clippy::missing_safety_doc,
            reason = "each body is one call, whose contract the module's page passes on to the caller"
        )]
    }
}

pub(super) fn functions(plan: &SysPlan) -> TokenStream {
    let slots = || (0..).map(Literal::usize_unsuffixed);
    let functions = plan.functions.iter().zip(slots()).map(|(function, slot)| wrapper(function, &slot));
    let data = plan.data.iter().zip(slots().skip(plan.functions.len())).map(|(data, slot)| {
        let (doc, name, pointer) = (doc(&data.doc), ident(&data.ident), &data.pointer);
        let (about, offset) = match data.address {
            None => (" The address of the variable.", None),
            Some((_, offset)) => (" The value of the macro, which is an address in the library.", Some(offset)),
        };
        let offset = offset.filter(|offset| *offset > 0).map(Literal::u64_unsuffixed).into_iter();
        quote! {
            #[doc = #about]
            #doc
            #[inline]
            #[track_caller]
            pub fn #name() -> Result<#pointer> {
                Ok(LIBRARY.address(#slot)? #(.wrapping_byte_add(#offset))* .cast())
            }
        }
    });
    functions.chain(data).collect()
}

fn wrapper(function: &SysFunction, slot: &Literal) -> TokenStream {
    let (doc, name, symbol) = (doc(&function.doc), ident(&function.ident), &function.symbol);
    if let Some(pointer) = &function.variadic {
        return quote! {
            /// The function itself, since Rust can call a variadic function but not wrap one.
            #doc
            #[inline]
            #[track_caller]
            pub unsafe fn #name() -> Result<#pointer> {
                Ok(transmute::<*mut c_void, #pointer>(LIBRARY.address(#slot)?))
            }
        };
    }
    let (names, types): (Vec<_>, Vec<_>) = function.params.iter().map(|(name, ty)| (ident(name), ty)).unzip();
    let [entry, local, thrown, out] = ["entry", "call", "thrown", "out"].map(|name| {
        let mut local = name.to_owned();
        while function.params.iter().any(|(name, _)| *name == local) {
            local.push('_');
        }
        ident(&local)
    });
    let trampoline = function.trampoline.as_deref().map(ident);
    let c_type =
        if function.status.is_some() { Some(quote!(i32)) } else { function.returns.as_ref().map(|ty| quote!(#ty)) };
    let c_type = c_type.unwrap_or(quote!(()));
    let call = match &trampoline {
        Some(trampoline) => {
            quote!(EXCEPTIONS.catch::<#c_type>(#symbol, |#thrown, #out| #trampoline(#entry.address, #thrown, #out #(, #names)*))?)
        }
        None => quote!(#local(#(#names),*)),
    };
    let (c_result, result, finish) = match (&function.status, &function.returns) {
        (Some(status), _) => {
            let check = check_ident(status);
            (quote!(-> i32), quote!(()), quote!(#check(#symbol, #call as i64)))
        }
        (None, Some(returns)) => (quote!(-> #returns), quote!(#returns), quote!(Ok(#call))),
        (None, None) => (quote!(), quote!(()), quote!(#call; Ok(()))),
    };
    let find = match trampoline {
        Some(trampoline) => quote! {
            unsafe extern "C" {
                fn #trampoline(_: *mut c_void, _: *mut c_void, _: *mut #c_type #(, _: #types)*);
            }
            let #entry = LIBRARY.enter(#slot)?;
        },
        None => quote! {
            let #entry = LIBRARY.enter(#slot)?;
            let #local: unsafe extern "C" fn(#(#types),*) #c_result = transmute(#entry.address);
        },
    };
    quote! {
        #doc
        #[inline]
        #[track_caller]
        pub unsafe fn #name(#(#names: #types),*) -> Result<#result> {
            #find
            #finish
        }
    }
}
