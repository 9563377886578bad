//! Reading what has an untagged variant or a flattened field. Serde's own way is slow: it first copies the input.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::{Definition, Enum, Function, Param, Primitive, Record, Signature, Type, TypeDecl};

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

/// A [`Function`] with the fields of its signature.
#[derive(Deserialize)]
pub(super) struct StoredFunction {
    symbol: Option<String>,
    params: Vec<Param>,
    returns: Type,
    #[serde(default)]
    variadic: bool,
    #[serde(default)]
    deprecated: bool,
}

impl From<StoredFunction> for Function {
    fn from(StoredFunction { symbol, params, returns, variadic, deprecated }: StoredFunction) -> Self {
        Self { symbol, signature: Signature { params, returns, variadic }, deprecated }
    }
}

/// A [`TypeDecl`] with a field for each kind of definition.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct StoredDecl {
    record: Option<Record>,
    r#enum: Option<Enum>,
    typedef: Option<Type>,
    opaque: Option<de::IgnoredAny>,
    tag_only: bool,
    origin: Option<String>,
    deprecated: bool,
}

impl TryFrom<StoredDecl> for TypeDecl {
    type Error = &'static str;

    fn try_from(stored: StoredDecl) -> Result<Self, Self::Error> {
        let StoredDecl { record, r#enum, typedef, opaque, tag_only, origin, deprecated } = stored;
        let definition = match (record, r#enum, typedef, opaque) {
            (Some(record), None, None, None) => Definition::Record(record),
            (None, Some(values), None, None) => Definition::Enum(values),
            (None, None, Some(target), None) => Definition::Typedef(target),
            (None, None, None, Some(_)) => Definition::Opaque {},
            _ => return Err("a type needs one of `record`, `enum`, `typedef` and `opaque`"),
        };
        Ok(Self { definition, tag_only, origin, deprecated })
    }
}
