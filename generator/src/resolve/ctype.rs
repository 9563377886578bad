//! Questions about a C type in one release.

use crate::facts::{Definition, Enum, Primitive, Record, Type};
use crate::merge::Api;

/// A type as one release declares it.
#[derive(Clone, Copy)]
pub struct CType<'a> {
    /// The library.
    pub api: &'a Api,
    /// The index of the release.
    pub release: usize,
    /// The type.
    pub ty: &'a Type,
}

impl<'a> CType<'a> {
    /// Another type of the same release.
    pub fn with(self, ty: &'a Type) -> Self {
        Self { ty, ..self }
    }

    /// The names on the way from this type through its typedefs.
    pub fn names(self) -> impl Iterator<Item = &'a str> {
        let next = move |ty: &&'a Type| match self.api.releases[self.release].definition(ty) {
            Some(Definition::Typedef(target)) => Some(target),
            _ => None,
        };
        std::iter::successors(Some(self.ty), next).filter_map(|ty| match ty {
            Type::Named(name) => Some(name.as_str()),
            _ => None,
        })
    }

    /// The type behind all typedefs.
    pub fn canonical(self) -> &'a Type {
        self.api.releases[self.release].canonical(self.ty)
    }

    /// What it points to, and whether that is `const`.
    pub fn pointee(self) -> Option<(Self, bool)> {
        match self.canonical() {
            Type::Ptr(target) => Some((self.with(target), false)),
            Type::ConstPtr(target) => Some((self.with(target), true)),
            _ => None,
        }
    }

    /// The elements and length of an array.
    pub fn array(self) -> Option<(Self, u64)> {
        match self.canonical() {
            Type::Array(element, len) => Some((self.with(element), *len)),
            _ => None,
        }
    }

    /// The type of the language that it is.
    pub fn primitive(self) -> Option<Primitive> {
        match self.canonical() {
            Type::Primitive(primitive) => Some(*primitive),
            _ => None,
        }
    }

    /// The enum that it is.
    pub fn enumeration(self) -> Option<&'a Enum> {
        match self.api.releases[self.release].definition(self.canonical())? {
            Definition::Enum(enumeration) => Some(enumeration),
            _ => None,
        }
    }

    /// The record that it is, as `sys` spells it, and this type in the release which that spelling comes from.
    pub fn record(self) -> Option<(&'a Record, Self)> {
        match self.canonical() {
            Type::Record(record) => Some((record, self)),
            ty @ Type::Named(name) => {
                let variants = &self.api.types.get(name)?.variants;
                let release = variants.iter().find(|variant| variant.span.contains(self.release))?.shown;
                let facts = &self.api.releases[release];
                match facts.definition(facts.canonical(ty))? {
                    Definition::Record(record) => Some((record, Self { release, ty, ..self })),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether it is an integer or an enum.
    pub fn is_integer(self) -> bool {
        use Primitive::{Bool, Double, Float, Void};
        self.enumeration().is_some() || self.primitive().is_some_and(|it| ![Void, Bool, Float, Double].contains(&it))
    }

    /// Whether it is numbers alone, all of which a Rust value has set. A union may have bytes that are not, and a
    /// flexible array lies outside its struct.
    pub fn is_plain_data(self) -> bool {
        match (self.array(), self.record()) {
            (Some((element, len)), _) => len > 0 && element.is_plain_data(),
            (_, Some((record, ty))) => {
                !record.union && record.size > 0 && record.fields.iter().all(|field| ty.with(&field.ty).is_plain_data())
            }
            _ => self.enumeration().is_some() || self.primitive().is_some_and(|it| it != Primitive::Void),
        }
    }

    /// Whether it is one byte of text or data.
    pub fn is_byte(self) -> bool {
        use Primitive::{Char, I8, SChar, U8, UChar};
        self.primitive().is_some_and(|it| [Char, SChar, UChar, I8, U8].contains(&it))
    }

    /// Whether it is a pointer to a function.
    pub fn is_callback(self) -> bool {
        self.pointee().is_some_and(|(target, _)| matches!(target.canonical(), Type::Function(_)))
    }

    /// Whether it is a pointer to bytes, which a review may call text.
    pub fn can_be_text(self) -> bool {
        self.pointee().is_some_and(|(target, _)| target.is_byte())
    }

    /// Whether it is a pointer to `char`.
    pub fn is_text(self) -> bool {
        self.pointee().is_some_and(|(target, _)| target.primitive() == Some(Primitive::Char))
    }

    /// The Rust number that is the same type on every target.
    pub fn rust_number(self) -> Option<&'static str> {
        Some(match self.primitive()? {
            Primitive::SChar | Primitive::I8 => "i8",
            Primitive::UChar | Primitive::U8 => "u8",
            Primitive::Short | Primitive::I16 => "i16",
            Primitive::UShort | Primitive::U16 => "u16",
            Primitive::Int | Primitive::I32 => "i32",
            Primitive::UInt | Primitive::U32 => "u32",
            Primitive::LongLong | Primitive::I64 => "i64",
            Primitive::ULongLong | Primitive::U64 => "u64",
            Primitive::ISize => "isize",
            Primitive::USize => "usize",
            Primitive::Float => "f32",
            Primitive::Double => "f64",
            Primitive::Void | Primitive::Bool | Primitive::Char | Primitive::Long | Primitive::ULong => return None,
        })
    }
}
