//! Which ABIs of a function its review covers.

use std::collections::HashSet;

use sha2::{Digest, Sha256};

use crate::diagnostic::Diagnostics;
use crate::facts::{Definition, Facts, Record, Signature, Type};
use crate::merge::Api;
use crate::spec::{Lock, Manual};

/// The indices of the ABIs of `function` that are reviewed, after recording them in `new`.
///
/// An entry that the lock does not know is a fresh review, and covers every recorded release.
pub fn reviewed(function: &str, api: &Api, old: &Lock, new: &mut Lock) -> Vec<usize> {
    let variants = &api.functions[function].variants;
    let prints: Vec<String> =
        variants.iter().map(|variant| fingerprint(function, &api.releases[variant.shown])).collect();
    let seen = old.reviewed.get(function).unwrap_or(&prints);
    new.reviewed.insert(function.to_owned(), seen.clone());
    (0..prints.len()).filter(|index| seen.contains(&prints[*index])).collect()
}

/// Reports each constant that `file` uses under its plain name alone, though it has another value on some release.
///
/// No function's ABI shows that, so the file would pass the old value in silence.
pub fn report_constants(file: &Manual, api: &Api, outdated: &mut Diagnostics) {
    for (name, &span) in &file.identifiers {
        let Some(item) = api.constants.get(name) else { continue };
        for (index, variant) in item.variants.iter().enumerate().skip(1) {
            let (other, releases) = (api.variant_name(name, item, index), api.describe(variant.span));
            if !file.identifiers.contains_key(&other) {
                let error =
                    file.place(span).error(format!("`{name}` has another value on {releases} than this code uses"));
                outdated.push(error.help(format!("convert it by name with a role, or use `sys::{other}` there")));
            }
        }
    }
}

/// A hash of the symbol, the signature and every layout that it reaches, the status type aside.
fn fingerprint(function: &str, facts: &Facts) -> String {
    let declaration = &facts.functions[function];
    let (mut text, mut seen) = (declaration.symbol.clone().unwrap_or_default(), HashSet::new());
    // A loop, since a chain of records may be very long.
    let mut pending = Vec::from_iter(signature(facts, &declaration.signature).into_iter().rev());
    while let Some(piece) = pending.pop() {
        match piece {
            Piece::Word(word) => text.extend([" ", &word]),
            Piece::Type(ty) => pending.extend(pieces(facts, ty, &mut seen).into_iter().rev()),
        }
    }
    Sha256::digest(text).iter().take(8).map(|byte| format!("{byte:02x}")).collect()
}

/// A part of the text that is hashed. That text's form is part of the lock's format.
enum Piece<'a> {
    Word(String),
    Type(&'a Type),
}

/// A named type is spelled out where it is first `seen`.
fn pieces<'a>(facts: &'a Facts, ty: &'a Type, seen: &mut HashSet<&'a str>) -> Vec<Piece<'a>> {
    match facts.canonical(ty) {
        Type::Primitive(primitive) => vec![Piece::Word(format!("{primitive:?}"))],
        Type::Ptr(target) | Type::ConstPtr(target) => vec![Piece::Word("*".into()), Piece::Type(target)],
        Type::Array(element, len) => vec![Piece::Word(format!("[{len}]")), Piece::Type(element)],
        Type::Function(function) => signature(facts, function),
        Type::Record(unnamed) => record(unnamed),
        named @ Type::Named(name) => match facts.definition(named).filter(|_| seen.insert(name)) {
            Some(Definition::Record(definition)) => record(definition),
            Some(Definition::Enum(it)) => {
                it.values.iter().map(|(name, value)| Piece::Word(format!("{name}={}", value.get()))).collect()
            }
            _ => vec![Piece::Word(name.clone())],
        },
    }
}

fn signature<'a>(facts: &'a Facts, signature: &'a Signature) -> Vec<Piece<'a>> {
    let result = match facts.definition(facts.canonical(&signature.returns)) {
        Some(Definition::Enum(_)) => Piece::Word("enum".into()),
        _ => Piece::Type(&signature.returns),
    };
    let params = signature.params.iter().map(|param| Piece::Type(&param.ty));
    [Piece::Word(format!("fn{}", signature.params.len()))].into_iter().chain(params).chain([result]).collect()
}

fn record(record: &Record) -> Vec<Piece<'_>> {
    let mut pieces = vec![Piece::Word(format!("{{{}/{}/{}", record.size, record.align, record.fields.len()))];
    for field in &record.fields {
        let (shift, width) = field.bits.map_or((0, 0), |bits| (bits.shift, bits.width));
        let name = field.name.as_deref().unwrap_or_default();
        pieces.extend([Piece::Word(format!("{name}@{}.{shift}:{width}", field.offset)), Piece::Type(&field.ty)]);
    }
    pieces
}
