//! Plans a trampoline for each signature of a library that throws. They need none of the library's headers.

use std::collections::BTreeMap;

use sha2::{Digest, Sha256};

use super::{CxxRecord, Exceptions, Syntax, SysFunction, Trampoline};
use crate::diagnostic::Diagnostics;
use crate::facts::{Definition, Facts, Primitive, Record, Type};
use crate::merge::Api;
use crate::spec::ExceptionSpec;

/// Gives each function its trampoline. A variadic one has none, since `sys` only hands out its pointer.
pub(super) fn plan(
    spec: &ExceptionSpec,
    api: &Api,
    functions: &mut [SysFunction],
    errors: &mut Diagnostics,
) -> Exceptions {
    let error = spec.error.as_ref().and_then(|path| errors.keep(Syntax::function(path)));
    let mut plan = Exceptions { error, exclusive: spec.exclusive, records: Vec::new(), trampolines: BTreeMap::new() };
    for function in functions.iter_mut().filter(|function| function.variadic.is_none()) {
        let facts = &api.releases[function.shown];
        let signature = &facts.functions[&function.source].signature;
        let trampoline = Trampoline {
            params: signature.params.iter().map(|param| plan.spell(facts, &param.ty)).collect(),
            returns: Some(plan.spell(facts, &signature.returns)).filter(|ty| ty != "void"),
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
    fn spell(&mut self, facts: &Facts, ty: &Type) -> String {
        let ty = facts.canonical(ty);
        match (ty, facts.definition(ty)) {
            (Type::Primitive(ty), _) => primitive(*ty).to_owned(),
            (_, Some(Definition::Enum(values))) => primitive(values.repr).to_owned(),
            (Type::Array(element, len), _) => format!("array<{}, {len}>", self.spell(facts, element)),
            (Type::Record(record), _) => self.record(facts, record),
            (_, Some(Definition::Record(record))) => self.record(facts, record),
            _ => "void *".to_owned(),
        }
    }

    fn record(&mut self, facts: &Facts, record: &Record) -> String {
        let fields =
            record.fields.iter().map(|field| (self.spell(facts, &field.ty), field.bits.map(|bits| bits.width)));
        let (fields, layout): (Vec<_>, _) = (fields.collect(), (record.size, record.align));
        let name = name("record", &format!("{} {layout:?} {fields:?}", record.union));
        if self.records.iter().all(|known| known.name != name) {
            self.records.push(CxxRecord { name: name.clone(), union: record.union, layout, fields });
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
