//! Plans the constants: one for each value that a name has had.

use std::ffi::CString;

use proc_macro2::Literal;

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
            (speller.ty(&constant.ty), Literal::f32_unsuffixed(*value as f32).to_string())
        }
        Value::Float(value) => (speller.ty(&constant.ty), Literal::f64_unsuffixed(*value).to_string()),
        Value::Text(text) => match CString::new(text.as_str()) {
            Ok(text) => ("&core::ffi::CStr".into(), Literal::c_string(&text).to_string()),
            Err(_) => ("&[u8]".into(), Literal::byte_string(text.as_bytes()).to_string()),
        },
    };
    SysConstant { ty, value }
}

fn integer(value: i128, ty: &Type, speller: Speller<'_>) -> (String, String) {
    let (underlying, spelled) = (speller.underlying(ty), speller.ty(ty));
    let number = scalar::wrap(underlying.primitive().unwrap_or(Primitive::USize), value).to_string();
    let address = format!("core::ptr::without_provenance_mut({number})");
    match underlying.ty {
        _ if underlying.is_enum() => (spelled.clone(), format!("{spelled}({number})")),
        Type::Primitive(Primitive::Bool) => (spelled, (value != 0).to_string()),
        Type::Primitive(Primitive::Float | Primitive::Double) => {
            (spelled, Literal::f64_unsuffixed(value as f64).to_string())
        }
        // Plain `char` has another sign on some targets, and `long` another size.
        Type::Primitive(Primitive::Char) if value < 0 => (spelled, format!("({number}) as i8 as _")),
        Type::Primitive(Primitive::Long) if i32::try_from(value).is_err() => ("i64".into(), number),
        Type::Primitive(Primitive::ULong) if u32::try_from(value).is_err() => ("u64".into(), number),
        Type::Ptr(target) | Type::ConstPtr(target) => {
            let speller = Speller { release: underlying.release, ..speller };
            match (speller.underlying(target).ty, value) {
                (Type::Function(_), 0) => (spelled, "None".into()),
                // Rust has no constant function pointer that points to no function.
                (Type::Function(_), _) => ("*mut c_void".into(), address),
                (_, 0) => (spelled, "core::ptr::null_mut()".into()),
                _ => (spelled, address),
            }
        }
        _ => (spelled, number),
    }
}
