//! The C side. `make_T` draws a value from the stream of numbers, and `check_T` compares one with the stream.

use super::model::{Batch, Field, Form, Record, SCALARS, Signature, Type};

const START: &str = "#include <stdint.h>
typedef void *pointer;
typedef enum __attribute__((packed)) { SMALL_LEAST = -128, SMALL_MOST = 127 } small;
typedef enum { WIDE_MOST = 0xffffffff } wide;
void start(uint64_t seed);
void again(void);
uint64_t next(void);
int mistakes(void);
";

fn name(ty: Type) -> String {
    match ty {
        Type::Scalar(index) => SCALARS[index].0.to_owned(),
        Type::Record(index) => format!("record{index}"),
    }
}

fn attributes(align: Option<u64>, packed: bool) -> String {
    let align = align.map(|align| format!(" __attribute__((aligned({align})))"));
    align.unwrap_or_default() + if packed { " __attribute__((packed))" } else { "" }
}

fn definition((index, record): (usize, &Record)) -> String {
    let field = |(index, field): (usize, &Field)| {
        let declarator = match field.form {
            Form::Plain => format!("f{index}"),
            Form::Array(length) => format!("f{index}[{length}]"),
            Form::Bits(width) => format!("f{index} : {width}"),
            Form::Gap(width) => format!(": {width}"),
        };
        format!("{} {declarator}{}; ", name(field.ty), attributes(field.align, field.packed))
    };
    let (keyword, more) = (if record.union { "union" } else { "struct" }, attributes(record.align, record.packed));
    let fields = String::from_iter(record.fields.iter().enumerate().map(field));
    let text = format!("typedef {keyword}{more} {{ {fields}}} record{index};\n");
    record.pack.map_or(text.clone(), |pack| format!("#pragma pack(push, {pack})\n{text}#pragma pack(pop)\n"))
}

/// The heads of the function with this signature, and of the one that calls such a function back.
fn heads(index: usize, Signature { params, result }: &Signature) -> [String; 2] {
    let params = Vec::from_iter(params.iter().enumerate().map(|(index, ty)| format!("{} a{index}", name(*ty))));
    let (params, result) = (params.join(", "), name(*result));
    [format!("{result} call{index}({params})"), format!("void back{index}({result} (*f)({params}))")]
}

pub fn header(batch: &Batch) -> String {
    let heads = batch.signatures.iter().enumerate().flat_map(|(index, signature)| heads(index, signature));
    let records = batch.records.iter().enumerate().map(definition);
    [START.to_owned()].into_iter().chain(records).chain(heads.map(|head| head + ";\n")).collect()
}

pub fn source(batch: &Batch) -> String {
    let mut text = String::new();
    for (index, record) in batch.records.iter().enumerate() {
        let make = each_field(record, |place, ty, _| format!("{place} = make_{ty}();"));
        let check = each_field(record, |place, ty, is_bits| match is_bits {
            true => format!("CHECK_BITS({place}, {ty});"),
            false => format!("check_{ty}({place});"),
        });
        text += &format!("static record{index} make_record{index}(void) {{ record{index} v; {make} return v; }}\n");
        text += &format!("static void check_record{index}(record{index} v) {{ {check} }}\n");
    }
    for (index, signature) in batch.signatures.iter().enumerate() {
        let ([call, back], result) = (heads(index, signature), name(signature.result));
        let params = || signature.params.iter().enumerate().map(|(index, ty)| (format!("a{index}"), name(*ty)));
        let check = String::from_iter(params().map(|(arg, ty)| format!("check_{ty}({arg}); ")));
        let make = String::from_iter(params().map(|(arg, ty)| format!("{ty} {arg} = make_{ty}(); ")));
        let args = Vec::from_iter(params().map(|(arg, _)| arg)).join(", ");
        text += &format!("{call} {{ again(); {check}again(); return make_{result}(); }}\n");
        text += &format!("{back} {{ again(); {make}{result} r = f({args}); again(); check_{result}(r); }}\n");
    }
    text
}

/// A statement for each value in `v`. Of a union, the stream picks one member.
fn each_field(record: &Record, statement: impl Fn(&str, &str, bool) -> String) -> String {
    let statements = record.named().map(|(index, field)| match field.form {
        Form::Array(length) => {
            format!(
                "for (int i = 0; i < {length}; i++) {}",
                statement(&format!("v.f{index}[i]"), &name(field.ty), false)
            )
        }
        form => statement(&format!("v.f{index}"), &name(field.ty), matches!(form, Form::Bits(_))),
    });
    if !record.union {
        return statements.collect();
    }
    let cases = String::from_iter(statements.enumerate().map(|(case, text)| format!("case {case}: {text} break; ")));
    format!("switch (next() % {}) {{ {cases}}}", record.named().count())
}
