//! What a scan records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Release;
use super::reading::{StoredDecl, StoredFunction};

/// Everything that one release's headers declare.
///
/// Items are keyed by their source name: the one that a C program writes, before any renaming macro.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Facts {
    /// The version of this format.
    pub format: u32,
    /// The library's name in the spec.
    pub library: String,
    /// The release that the headers belong to.
    pub release: Release,
    /// Where the headers are from, if any is from a development snapshot. Without it they are a shipped release's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub snapshot: Option<String>,
    /// The SHA-256 of each of the library's own headers, by its name below the include folder.
    pub headers: BTreeMap<String, String>,
    /// The functions that are not inline.
    pub functions: BTreeMap<String, Function>,
    /// Records, enums and typedefs. Every [`Type::Named`] in these facts is a key here.
    pub types: BTreeMap<String, TypeDecl>,
    /// Macros with a value, and the enumerators of enums that have no name.
    pub constants: BTreeMap<String, Constant>,
    /// Exported variables.
    pub data: BTreeMap<String, Data>,
    /// Declarations that Rust cannot express, each with the reason.
    pub skipped: BTreeMap<String, String>,
}

/// An exported function.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredFunction")]
pub struct Function {
    /// The exported symbol, where it is not the source name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// The parameters and the result.
    #[serde(flatten)]
    pub signature: Signature,
    /// Whether the header marks it deprecated.
    #[serde(skip_serializing_if = "is_false")]
    pub deprecated: bool,
}

/// The parameters and result of a function or a callback.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Signature {
    /// The parameters. Arrays and functions have decayed to pointers.
    pub params: Vec<Param>,
    /// The result.
    pub returns: Type,
    /// Whether the list ends in `...`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub variadic: bool,
}

/// A parameter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Param {
    /// Its name, or `argN` (from 0) where the header gives none.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
}

/// A use of a type.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Type {
    /// An entry of [`Facts::types`].
    Named(String),
    /// `T *`.
    Ptr(Box<Type>),
    /// `const T *`.
    ConstPtr(Box<Type>),
    /// `T[n]`; a flexible array member has length 0.
    Array(Box<Type>, u64),
    /// A function, which is only ever used behind a pointer.
    Function(Box<Signature>),
    /// A struct or union without a name, defined where it is used.
    Record(Box<Record>),
    /// A type of the language, or a standard integer typedef.
    #[serde(untagged)]
    Primitive(Primitive),
}

/// The types of the language and the standard integer typedefs, which keep their meaning across targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "each is the C type of that name")]
pub enum Primitive {
    Void,
    Bool,
    Char,
    SChar,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    LongLong,
    ULongLong,
    Float,
    Double,
    I8,
    U8,
    I16,
    U16,
    I32,
    U32,
    I64,
    U64,
    ISize,
    USize,
}

/// A named type. `typedef struct X X` and `typedef struct { .. } X` are each the one entry `X`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "StoredDecl")]
pub struct TypeDecl {
    /// What it is.
    #[serde(flatten)]
    pub definition: Definition,
    /// Whether C needs `struct`, `union` or `enum` before the name, since no typedef has it.
    #[serde(skip_serializing_if = "is_false")]
    pub tag_only: bool,
    /// The library that declares it, where that is one which this library depends on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<String>,
    /// Whether the header marks it deprecated.
    #[serde(skip_serializing_if = "is_false")]
    pub deprecated: bool,
}

/// What a named type is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Definition {
    /// A struct or a union.
    Record(Record),
    /// An enum.
    Enum(Enum),
    /// Another name for a type.
    Typedef(Type),
    /// A struct or union that is declared but never defined.
    Opaque {},
}

/// A struct or a union, with its layout on the pinned target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Whether the fields overlap.
    #[serde(default, skip_serializing_if = "is_false")]
    pub union: bool,
    /// The size in bytes.
    pub size: u64,
    /// The alignment in bytes. Packing and alignment attributes show here and in the offsets.
    pub align: u64,
    /// The fields in source order.
    pub fields: Vec<Field>,
}

/// The size in bytes up to which a record is passed in registers.
pub const IN_REGISTERS: u64 = 16;

impl Record {
    /// The alignment that puts a field at `offset` when those before it `end` earlier, if the record allows one.
    pub fn gap_alignment(&self, end: u64, offset: u64) -> Option<u64> {
        let align = self.align.min(1 << offset.trailing_zeros().min(3));
        (end.next_multiple_of(align) == offset).then_some(align)
    }
}

/// A member of a record.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Field {
    /// Its name; none for an anonymous member or an unnamed bitfield.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Its offset in bytes; for a bitfield, that of the byte which holds its first bit.
    pub offset: u64,
    /// Its place in and after that byte, for a bitfield.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bits: Option<Bits>,
}

/// Where a bitfield lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bits {
    /// Its first bit within the first byte, 0 to 7.
    pub shift: u8,
    /// How many bits it has.
    pub width: u8,
}

/// An enum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Enum {
    /// The integer type that holds it on the pinned target.
    pub repr: Primitive,
    /// The enumerators in source order. Values may repeat.
    pub values: Vec<(String, Integer)>,
}

/// Any value of a signed or unsigned 64-bit integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Integer {
    /// Zero or more.
    Positive(u64),
    /// Less than zero.
    Negative(i64),
}

impl Integer {
    /// The value.
    pub fn get(self) -> i128 {
        match self {
            Self::Positive(value) => value.into(),
            Self::Negative(value) => value.into(),
        }
    }
}

impl From<i64> for Integer {
    fn from(value: i64) -> Self {
        u64::try_from(value).map_or(Self::Negative(value), Self::Positive)
    }
}

/// A constant as clang evaluates it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constant {
    /// Its type: the enum for an alias of an enumerator, the target of the cast for a cast.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Its value. A pointer's is its address.
    pub value: Value,
}

/// The value of a constant.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    /// An integer, an enumerator or an address.
    Integer(Integer),
    /// A finite floating-point number.
    Float(f64),
    /// A string literal.
    Text(String),
}

/// An exported variable, or a macro whose value is an address in one.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Data {
    /// The exported symbol, where it is not the source name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub symbol: Option<String>,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// Whether it is `const`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub constant: bool,
    /// For a macro, how many bytes after the symbol it points. `ty` is then the macro's own type.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub address: Option<u64>,
}

impl Facts {
    /// What this record becomes once its release's pinned headers are `scanned`.
    ///
    /// A snapshot can fill the gaps of a package that leaves headers out, so it stands if that package agrees with it.
    pub fn rescanned(&self, scanned: Self) -> Self {
        fn within<T: PartialEq>(part: &BTreeMap<String, T>, whole: &BTreeMap<String, T>) -> bool {
            part.iter().all(|(name, item)| whole.get(name) == Some(item))
        }
        let stands = self.snapshot.is_some()
            && scanned.headers.len() < self.headers.len()
            && within(&scanned.headers, &self.headers)
            && within(&scanned.functions, &self.functions)
            && within(&scanned.types, &self.types)
            && within(&scanned.constants, &self.constants)
            && within(&scanned.data, &self.data);
        if stands { self.clone() } else { Self { snapshot: self.snapshot.clone(), ..scanned } }
    }

    /// Follows typedefs until the type is no longer one.
    pub fn canonical<'a>(&'a self, mut ty: &'a Type) -> &'a Type {
        while let Some(Definition::Typedef(target)) = self.definition(ty) {
            ty = target;
        }
        ty
    }

    /// The definition that `ty` names, if it is a name.
    pub fn definition(&self, ty: &Type) -> Option<&Definition> {
        match ty {
            Type::Named(name) => self.types.get(name).map(|decl| &decl.definition),
            _ => None,
        }
    }
}

fn is_false(value: &bool) -> bool {
    !value
}
