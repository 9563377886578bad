//! Plans a trampoline for each signature of a library that throws. They need none of the library's headers.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::record::{Placed, lay_out};
use super::spell::Speller;
use super::types::Types;
use super::{Content, CxxRecord, Exceptions, SysFunction, Trampoline, function_path};
use crate::diagnostic::Diagnostics;
use crate::facts::{Definition, Primitive, Record, Type};
use crate::spec::ExceptionSpec;

/// Gives each function its trampoline. A variadic one has none, since `sys` only hands out its pointer.
pub(super) fn plan(
    spec: &ExceptionSpec,
    types: &Types<'_>,
    functions: &mut [SysFunction],
    errors: &mut Diagnostics,
) -> Exceptions {
    let error = spec.error.as_ref().and_then(|path| errors.keep(function_path(path)));
    let mut plan = Exceptions { error, exclusive: spec.exclusive, records: Vec::new(), trampolines: BTreeMap::new() };
    for function in functions.iter_mut().filter(|function| function.variadic.is_none()) {
        let speller = types.speller(function.shown);
        let signature = &types.api.releases[function.shown].functions[&function.source].signature;
        let trampoline = Trampoline {
            params: signature.params.iter().map(|param| plan.spell(speller, &param.ty)).collect(),
            returns: Some(plan.spell(speller, &signature.returns)).filter(|ty| ty != "void"),
        };
        let symbol = name("gpubind_catch", &format!("{:?} {:?}", trampoline.params, trampoline.returns));
        plan.trampolines.insert(symbol.clone(), trampoline);
        function.trampoline = Some(symbol);
    }
    plan
}

/// Equal names mean equal code, so the trampolines of several generated crates can meet in one program.
fn name(prefix: &str, content: &str) -> String {
    let hash: String = Sha256::digest(content).iter().take(8).map(|byte| format!("{byte:02x}")).collect();
    format!("{prefix}_{hash}")
}

impl Exceptions {
    /// A C++ type that is passed as `ty` is.
    fn spell(&mut self, speller: Speller<'_>, ty: &Type) -> String {
        let facts = &speller.api.releases[speller.release];
        let ty = facts.canonical(ty);
        match (ty, facts.definition(ty)) {
            (Type::Primitive(ty), _) => primitive(*ty).to_owned(),
            (_, Some(Definition::Enum(values))) => primitive(values.repr).to_owned(),
            (Type::Array(element, len), _) => format!("array<{}, {len}>", self.spell(speller, element)),
            (Type::Record(record), _) => self.record(speller, record),
            (_, Some(Definition::Record(record))) => self.record(speller, record),
            _ => "void *".to_owned(),
        }
    }

    /// It has the fields that Rust's record has, which put each member in its place and are passed as C's are.
    fn record(&mut self, speller: Speller<'_>, record: &Record) -> String {
        let members = record.fields.iter().map(|field| Placed { name: String::new(), field, speller, doc: None });
        let planned = lay_out(record, &Vec::from_iter(members));
        let (mut fields, mut gap) = (Vec::new(), None);
        for field in &planned.fields {
            let ty = match field.content {
                Content::Member(index) => self.spell(speller, &record.fields[index].ty),
                Content::Unaligned(index) => format!("unaligned<{}>", self.spell(speller, &record.fields[index].ty)),
                Content::Bytes(size) => format!("array<unsigned char, {size}>"),
                Content::Gap(align) => {
                    gap = Some(align);
                    continue;
                }
            };
            fields.push((ty, gap.take()));
        }
        // Without a field, C++ would give it one byte.
        fields.extend(fields.is_empty().then(|| ("array<unsigned char, 0>".into(), None)));
        let (union, layout, repr) = (record.union, (record.size, record.align), planned.repr);
        let name = name("record", &format!("{union} {layout:?} {repr:?} {fields:?}"));
        if self.records.iter().all(|known| known.name != name) {
            self.records.push(CxxRecord { name: name.clone(), union, layout, repr, fields });
        }
        name
    }
}

fn primitive(primitive: Primitive) -> &'static str {
    use Primitive::*;
    match primitive {
        Void => "void",
        Bool => "bool",
        Char => "char",
        SChar | I8 => "signed char",
        UChar | U8 => "unsigned char",
        Short | I16 => "short",
        UShort | U16 => "unsigned short",
        Int | I32 => "int",
        UInt | U32 => "unsigned",
        Long => "long",
        ULong => "unsigned long",
        LongLong | I64 => "long long",
        ULongLong | U64 => "unsigned long long",
        Float => "float",
        Double => "double",
        ISize => "std::ptrdiff_t",
        USize => "std::size_t",
    }
}
