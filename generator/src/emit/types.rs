//! Enums, flags and structs.

use proc_macro2::{Literal, TokenStream};
use quote::{format_ident, quote};

use super::tokens::{aliases, doc, ident, visibility};
use crate::resolve::plan::{FieldPlan, Member, Shape, TypePlan};

/// The definition of a type.
pub fn definition(plan: &TypePlan) -> TokenStream {
    match &plan.shape {
        Shape::Enum(members) if plan.is_core => order(plan, members, |at| quote!(as usize == #at)),
        Shape::Flags(members) if plan.is_core => order(plan, members, |at| quote!(.bits() == 1 << #at)),
        Shape::Enum(members) => enumeration(plan, members),
        Shape::Flags(members) => flags(plan, members),
        Shape::Struct { fields, input } => structure(plan, fields, *input),
    }
}

/// The check that each member of a type of the core's `is_at` the place by which its constant is found.
fn order(plan: &TypePlan, members: &[Member], is_at: fn(Literal) -> TokenStream) -> TokenStream {
    let (name, places) = (ident(&plan.name), (0..).map(Literal::usize_unsuffixed).map(is_at));
    let checks = members
        .iter()
        .map(|it| ident(&it.name))
        .zip(places)
        .map(|(member, is_there)| quote!(assert!(gpubind_support::#name::#member #is_there);));
    quote!(const _: () = { #(#checks)* };)
}

/// With one backend switched off, parts of a private type may go unused.
fn type_visibility(plan: &TypePlan) -> TokenStream {
    if plan.public { quote!(pub) } else { quote!(#[allow(dead_code)] pub(crate)) }
}

fn attributes(member: &Member) -> TokenStream {
    let (doc, aliases) = (doc(&member.doc), aliases(&member.aliases));
    quote!(#doc #aliases)
}

fn enumeration(plan: &TypePlan, members: &[Member]) -> TokenStream {
    let (name, doc) = (ident(&plan.name), doc(&plan.doc));
    let variants: Vec<_> = members.iter().map(|member| ident(&member.name)).collect();
    let (attributes, visibility) = (members.iter().map(attributes), type_visibility(plan));
    quote! {
        #doc
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        #visibility enum #name { #(#attributes #variants),* }

        impl #name {
            /// Every variant.
            #[allow(dead_code)]
            pub const ALL: &'static [Self] = &[#(Self::#variants),*];
        }
    }
}

fn flags(plan: &TypePlan, members: &[Member]) -> TokenStream {
    let (name, doc) = (ident(&plan.name), doc(&plan.doc));
    let flag = |(bit, member): (usize, &Member)| {
        let (attributes, name, bit) = (attributes(member), ident(&member.name), Literal::usize_unsuffixed(bit));
        quote!(#attributes const #name: _ = 1 << #bit;)
    };
    let (flags, visibility) = (members.iter().enumerate().map(flag), visibility(plan.public));
    let shown = &plan.name;
    // A struct that the macro declares itself takes twice as long to compile. The printer does not lay out a macro's
    // input, so the module is Rust of the same shape, which `format` respells.
    quote! {
        #doc
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        #visibility struct #name(u64);
        mod __bitflags {
            trait #name: u64 { #(#flags)* }
        }
        impl core::fmt::Debug for #name {
            fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
                gpubind_support::convert::debug_flags(#shown, self, f)
            }
        }
    }
}

fn structure(plan: &TypePlan, fields: &[FieldPlan], input: bool) -> TokenStream {
    let (name, doc) = (ident(&plan.name), doc(&plan.doc));
    let declarations = fields.iter().map(|field| {
        let (name, ty) = (ident(&field.name), &field.ty);
        if field.optional { quote!(pub(crate) #name: Option<#ty>) } else { quote!(pub(crate) #name: #ty) }
    });
    if !plan.public {
        let needs_value = |field: &FieldPlan| !field.optional && !field.has_default;
        let (default, visibility) =
            ((!fields.iter().any(needs_value)).then(|| quote!(Default,)), type_visibility(plan));
        return quote!(#doc #[derive(Clone, Debug, #default PartialEq)] #visibility struct #name { #(#declarations),* });
    }
    let (builders, accessors) = (input.then(|| builders(fields)), fields.iter().map(accessor));
    quote! {
        #doc
        #[derive(Clone, Debug, PartialEq)]
        pub struct #name { #(#declarations),* }

        impl #name { #builders #(#accessors)* }
    }
}

fn accessor(field: &FieldPlan) -> TokenStream {
    let (name, doc, ty) = (ident(&field.name), doc(&field.doc), &field.ty);
    let (ty, value) = match (&field.lent_as, field.optional) {
        (None, false) => (quote!(#ty), quote!(self.#name)),
        (None, true) => (quote!(Option<#ty>), quote!(self.#name)),
        (Some(lent), false) => (quote!(&#lent), quote!(&self.#name)),
        (Some(lent), true) if lent == ty => (quote!(Option<&#lent>), quote!(self.#name.as_ref())),
        (Some(lent), true) => (quote!(Option<&#lent>), quote!(self.#name.as_deref())),
    };
    quote!(#doc pub fn #name(&self) -> #ty { #value })
}

/// `new` takes the fields that must be there, and each optional one has a `with_` method.
fn builders(fields: &[FieldPlan]) -> TokenStream {
    let (optional, required): (Vec<_>, Vec<_>) = fields.iter().partition(|field| field.optional);
    let names = |fields: &[&FieldPlan]| fields.iter().map(|field| ident(&field.name)).collect::<Vec<_>>();
    let (given, unset, types) = (names(&required), names(&optional), required.iter().map(|field| &field.ty));
    let setters = optional.iter().map(|field| {
        let (name, setter, ty) = (ident(&field.name), format_ident!("with_{}", field.name), &field.ty);
        let doc = doc(&format!("Sets [`{name}`](Self::{name})."));
        quote!(#doc #[must_use] pub fn #setter(mut self, #name: #ty) -> Self { self.#name = Some(#name); self })
    });
    quote! {
        /// A value in which no optional field is set.
        #[allow(clippy::new_without_default, clippy::too_many_arguments)]
        pub fn new(#(#given: #types),*) -> Self { Self { #(#given,)* #(#unset: None),* } }

        #(#setters)*
    }
}
