//! Plans the constants: one for each value that a name has had.

use std::ffi::CString;

use proc_macro2::{Literal, TokenStream};
use quote::{ToTokens, quote};

use super::spell::{Speller, item_ident};
use super::types::Types;
use super::{Declared, SysConstant, note};
use crate::facts::{Constant, Primitive, Type, Value, scalar};
use crate::merge::Api;

pub(super) fn plan<'a>(api: &'a Api, types: &mut Types<'a>) -> Vec<Declared<SysConstant>> {
    let mut planned = Vec::new();
    for (name, item) in &api.constants {
        for (index, variant) in item.variants.iter().enumerate() {
            let ident = item_ident(&api.variant_name(name, item, index));
            let constant = &api.releases[variant.shown].constants[name];
            types.unnamed(&format!("{ident}__type"), vec![(variant.shown, &constant.ty)]);
            let item = spell(constant, types.speller(variant.shown));
            planned.push(Declared { ident, doc: note(api, variant.span, |_| false), item });
        }
    }
    planned
}

fn spell(constant: &Constant, speller: Speller<'_>) -> SysConstant {
    let (ty, value) = match &constant.value {
        Value::Integer(value) => integer(value.get(), &constant.ty, speller),
        Value::Float(value) if speller.underlying(&constant.ty).primitive() == Some(Primitive::Float) => {
            (speller.ty(&constant.ty), Literal::f32_unsuffixed(*value as f32).into_token_stream())
        }
        Value::Float(value) => (speller.ty(&constant.ty), Literal::f64_unsuffixed(*value).into_token_stream()),
        Value::Text(text) => match CString::new(text.as_str()) {
            Ok(text) => (quote!(&core::ffi::CStr), Literal::c_string(&text).into_token_stream()),
            Err(_) => (quote!(&[u8]), Literal::byte_string(text.as_bytes()).into_token_stream()),
        },
    };
    SysConstant { ty: ty.into(), value: value.into() }
}

fn integer(value: i128, ty: &Type, speller: Speller<'_>) -> (TokenStream, TokenStream) {
    let (underlying, spelled) = (speller.underlying(ty), speller.ty(ty));
    let number = Literal::i128_unsuffixed(scalar::wrap(underlying.primitive().unwrap_or(Primitive::USize), value));
    let address = quote!(core::ptr::without_provenance_mut(#number));
    match underlying.ty {
        _ if underlying.is_enum() => (spelled.clone(), quote!(#spelled(#number))),
        Type::Primitive(Primitive::Bool) => (spelled, (value != 0).into_token_stream()),
        Type::Primitive(Primitive::Float | Primitive::Double) => {
            (spelled, Literal::f64_unsuffixed(value as f64).into_token_stream())
        }
        // Plain `char` has another sign on some targets, and `long` another size.
        Type::Primitive(Primitive::Char) if value < 0 => (spelled, quote!((#number) as i8 as _)),
        Type::Primitive(Primitive::Long) if i32::try_from(value).is_err() => (quote!(i64), quote!(#number)),
        Type::Primitive(Primitive::ULong) if u32::try_from(value).is_err() => (quote!(u64), quote!(#number)),
        Type::Ptr(target) | Type::ConstPtr(target) => {
            let speller = Speller { release: underlying.release, ..speller };
            match (speller.underlying(target).ty, value) {
                (Type::Function(_), 0) => (spelled, quote!(None)),
                // Rust has no constant function pointer that points to no function.
                (Type::Function(_), _) => (quote!(*mut c_void), address),
                (_, 0) => (spelled, quote!(core::ptr::null_mut())),
                _ => (spelled, address),
            }
        }
        _ => (spelled, quote!(#number)),
    }
}
