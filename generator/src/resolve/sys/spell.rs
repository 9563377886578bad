//! How C names and types are written in Rust.

use std::sync::LazyLock;

use foldhash::{HashMap, HashSet};

use crate::facts::{Definition, Primitive, Record, Signature, Type};
use crate::merge::{Api, Variant};

/// The words of the language that C allows as names.
const KEYWORDS: &str = "_ abstract as async await become box break const continue crate do dyn else enum extern false \
    final fn for gen if impl in let loop macro match mod move mut override priv pub ref return self Self static struct \
    super trait true try type typeof unsafe unsized use virtual where while yield";

/// The names that the module's own code uses.
const TAKEN: &str = "bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64 str c_char c_schar c_uchar c_short c_ushort \
    c_int c_uint c_long c_ulong c_longlong c_ulonglong c_void Option None Some Result Ok Err Default LIBRARY EXCEPTIONS core \
    gpubind_support transmute size_of align_of assert_layout constants enums functions layouts library records typedefs";

fn escape(name: &str, reserved: &HashSet<&str>) -> String {
    let mut ident = name.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    if reserved.contains(ident.as_str()) {
        ident.push('_');
    }
    ident
}

/// The Rust name of a field or an enumerator: a keyword gets a `_` after it.
///
/// A bitfield is read by the method of this name, and written by `set_` and its C name.
pub fn field_ident(c_name: &str) -> String {
    static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').collect());
    escape(c_name, &RESERVED)
}

/// The Rust name of an item of the module.
pub fn item_ident(c_name: &str) -> String {
    static RESERVED: LazyLock<HashSet<&str>> = LazyLock::new(|| KEYWORDS.split(' ').chain(TAKEN.split(' ')).collect());
    escape(c_name, &RESERVED)
}

/// The Rust names of a library's types.
#[derive(Debug, Default)]
pub(super) struct Names {
    /// By source name, one for each variant.
    pub types: HashMap<String, Vec<String>>,
    /// By their address in the facts, since they have no name and equal ones are still different types.
    pub records: HashMap<usize, String>,
}

/// The variant of a named type that a release has, and its index.
pub(super) fn variant_at(api: &Api, release: usize, name: &str) -> (usize, Variant) {
    let item = &api.types[name];
    let index = item.variant_at(release).expect("a release declares every type that it uses");
    (index, item.variants[index])
}

/// What a type is once the aliases that are emitted have been followed.
#[derive(Clone, Copy)]
pub(super) struct Underlying<'a> {
    /// The release to which the rest belongs.
    pub release: usize,
    pub ty: &'a Type,
    /// The definition, if `ty` is a name; never a typedef.
    pub definition: Option<&'a Definition>,
}

impl<'a> Underlying<'a> {
    pub fn of(api: &'a Api, mut release: usize, mut ty: &'a Type) -> Self {
        while let Type::Named(name) = ty {
            release = variant_at(api, release, name).1.shown;
            match &api.releases[release].types[name].definition {
                Definition::Typedef(target) => ty = target,
                definition => return Self { release, ty, definition: Some(definition) },
            }
        }
        Self { release, ty, definition: None }
    }

    pub fn record(self) -> Option<&'a Record> {
        match (self.ty, self.definition) {
            (Type::Record(record), _) => Some(record),
            (_, Some(Definition::Record(record))) => Some(record),
            _ => None,
        }
    }

    /// The primitive that it is, or that holds it if it is an enum.
    pub fn primitive(self) -> Option<Primitive> {
        match (self.ty, self.definition) {
            (Type::Primitive(primitive), _) => Some(*primitive),
            (_, Some(Definition::Enum(values))) => Some(values.repr),
            _ => None,
        }
    }

    pub fn is_enum(self) -> bool {
        matches!(self.definition, Some(Definition::Enum(_)))
    }
}

/// Writes the types of one release.
#[derive(Clone, Copy)]
pub(super) struct Speller<'a> {
    pub api: &'a Api,
    pub names: &'a Names,
    pub release: usize,
    /// Whether for the library's module, which has imported nothing, rather than for `sys`.
    pub outside: bool,
}

impl<'a> Speller<'a> {
    pub fn inside(api: &'a Api, names: &'a Names, release: usize) -> Self {
        Self { api, names, release, outside: false }
    }

    pub fn ty(self, ty: &Type) -> String {
        match ty {
            Type::Named(name) => self.item(&self.names.types[name][variant_at(self.api, self.release, name).0]),
            Type::Record(record) => {
                self.names.records.get(&(&raw const **record).addr()).map_or("_".into(), |name| self.item(name))
            }
            Type::Ptr(target) | Type::ConstPtr(target) => {
                let spelled = self.ty(target);
                match (ty, self.underlying(target).ty) {
                    (_, Type::Function(_)) => format!("Option<{spelled}>"),
                    (Type::Ptr(_), _) => format!("*mut {spelled}"),
                    _ => format!("*const {spelled}"),
                }
            }
            Type::Array(element, length) => format!("[{}; {length}]", self.ty(element)),
            Type::Function(signature) => self.function(signature),
            Type::Primitive(primitive) => match primitive_name(*primitive) {
                name if self.outside && name.starts_with("c_") => format!("core::ffi::{name}"),
                name => name,
            },
        }
    }

    pub fn function(self, signature: &Signature) -> String {
        let params = signature.params.iter().map(|param| self.ty(&param.ty));
        let params = Vec::from_iter(params.chain(signature.variadic.then(|| "...".into()))).join(", ");
        let returns = self.result(signature).map(|ty| format!(" -> {ty}")).unwrap_or_default();
        format!("unsafe extern \"C\" fn({params}){returns}")
    }

    /// `None` for `void`.
    pub fn result(self, signature: &Signature) -> Option<String> {
        (self.underlying(&signature.returns).primitive() != Some(Primitive::Void)).then(|| self.ty(&signature.returns))
    }

    pub fn underlying<'t>(self, ty: &'t Type) -> Underlying<'t>
    where
        'a: 't,
    {
        Underlying::of(self.api, self.release, ty)
    }

    fn item(self, name: &str) -> String {
        if self.outside { format!("sys::{name}") } else { name.to_owned() }
    }
}

fn primitive_name(primitive: Primitive) -> String {
    use Primitive::*;
    let name = format!("{primitive:?}").to_lowercase();
    match primitive {
        Float => "f32".to_owned(),
        Double => "f64".to_owned(),
        Bool | I8 | U8 | I16 | U16 | I32 | U32 | I64 | U64 | ISize | USize => name,
        Void | Char | SChar | UChar | Short | UShort | Int | UInt | Long | ULong | LongLong | ULongLong => {
            format!("c_{name}")
        }
    }
}
