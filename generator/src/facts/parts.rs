//! What a type is made of, flattened, without following names.

use super::{Definition, Primitive, Record, Signature, Type};

/// Something that a type or a signature mentions.
#[derive(Clone, Copy, Debug)]
pub enum Part<'a> {
    /// A use of a named type.
    Named(&'a str, Held),
    /// The name of a parameter, a field or an enumerator.
    Label(&'a str),
    /// A struct or a union.
    Record(&'a Record),
    /// The type of a parameter or a result.
    Passed(&'a Type),
    /// The integer type of an enum.
    Repr(Primitive),
}

/// How a named type is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Held {
    /// Its bytes are part of the user's.
    Inside,
    /// It is a parameter or a result, by value.
    Passed,
    /// It is pointed to.
    Pointed,
}

impl<'a> Part<'a> {
    /// The name and the kind of use, if this is a use of a named type.
    pub fn named(self) -> Option<(&'a str, Held)> {
        match self {
            Self::Named(name, held) => Some((name, held)),
            _ => None,
        }
    }
}

impl Type {
    /// All that this type mentions.
    pub fn parts(&self) -> Vec<Part<'_>> {
        self.parts_held(Held::Inside)
    }

    /// All that a pointer to this type mentions.
    pub fn parts_pointed(&self) -> Vec<Part<'_>> {
        self.parts_held(Held::Pointed)
    }

    fn parts_held(&self, held: Held) -> Vec<Part<'_>> {
        match self {
            Self::Named(name) => vec![Part::Named(name, held)],
            Self::Ptr(target) | Self::ConstPtr(target) => target.parts_held(Held::Pointed),
            Self::Array(element, _) => element.parts_held(by_value(held)),
            Self::Function(signature) => signature.parts(),
            Self::Record(record) => record_parts(record, by_value(held)),
            Self::Primitive(_) => Vec::new(),
        }
    }
}

impl Signature {
    /// All that this signature mentions.
    pub fn parts(&self) -> Vec<Part<'_>> {
        let types = self.params.iter().map(|param| &param.ty).chain([&self.returns]);
        let labels = self.params.iter().map(|param| Part::Label(&param.name));
        types.clone().flat_map(|ty| ty.parts_held(Held::Passed)).chain(labels).chain(types.map(Part::Passed)).collect()
    }
}

impl Definition {
    /// All that this definition mentions.
    pub fn parts(&self) -> Vec<Part<'_>> {
        match self {
            Self::Record(record) => record_parts(record, Held::Inside),
            Self::Enum(definition) => {
                let labels = definition.values.iter().map(|(name, _)| Part::Label(name));
                labels.chain([Part::Repr(definition.repr)]).collect()
            }
            Self::Typedef(target) => target.parts(),
            Self::Opaque {} => Vec::new(),
        }
    }
}

/// An array or a record needs its members' layouts even behind a pointer.
fn by_value(held: Held) -> Held {
    if held == Held::Inside { held } else { Held::Passed }
}

fn record_parts(record: &Record, held: Held) -> Vec<Part<'_>> {
    let labels = record.fields.iter().filter_map(|field| field.name.as_deref()).map(Part::Label);
    let types = record.fields.iter().flat_map(|field| field.ty.parts_held(held));
    types.chain(labels).chain([Part::Record(record)]).collect()
}
