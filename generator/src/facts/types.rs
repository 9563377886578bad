//! Reading a [`Type`]. Serde's own way with an untagged variant is slow: it copies the input and tries each form.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Primitive, Record, Signature, Type};

/// The variants that are stored under their names.
#[derive(Deserialize)]
#[serde(remote = "Type", rename_all = "snake_case")]
enum Tagged {
    Named(String),
    Ptr(Box<Type>),
    ConstPtr(Box<Type>),
    Array(Box<Type>, u64),
    Function(Box<Signature>),
    Record(Box<Record>),
}

struct TypeVisitor;

impl<'de> Visitor<'de> for TypeVisitor {
    type Value = Type;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a type")
    }

    fn visit_str<E: de::Error>(self, name: &str) -> Result<Type, E> {
        Primitive::deserialize(StrDeserializer::new(name)).map(Type::Primitive)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Type, A::Error> {
        Tagged::deserialize(MapAccessDeserializer::new(map))
    }
}

impl<'de> Deserialize<'de> for Type {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TypeVisitor)
    }
}
