//! The Rust side, in the macros of `start.rs`.

use super::model::{Batch, Form, SCALARS, Type};

fn name(ty: Type) -> String {
    match ty {
        Type::Scalar(index) => SCALARS[index].1.to_owned(),
        Type::Record(index) => format!("sys::record{index}"),
    }
}

/// Calls the signatures that are `bound`.
pub fn source(batch: &Batch, bound: &[usize]) -> String {
    let mut text = String::new();
    for (index, record) in batch.records.iter().enumerate() {
        let fields = record.named().map(|(index, field)| match field.form {
            Form::Bits(width) => format!("(f{index} set_f{index} {width})"),
            _ => format!("(f{index})"),
        });
        let choices = if record.union { record.named().count() } else { 0 };
        text += &format!("record!(record{index} {choices} {});\n", String::from_iter(fields));
    }
    for &index in bound {
        let signature = &batch.signatures[index];
        let params = signature.params.iter().enumerate().map(|(index, ty)| format!("a{index}: {}, ", name(*ty)));
        text += &format!(
            "signature!(call{index} back{index} ({}) {});\n",
            String::from_iter(params),
            name(signature.result)
        );
    }
    let list = String::from_iter(bound.iter().map(|index| format!("({index}, call{index}), ")));
    text + &format!("const CALLS: &[(usize, unsafe fn() -> bool)] = &[{list}];\n")
}
