//! The plan of handles, enums, flags and structs, and of converting values to and from C.

use crate::diagnostic::Place;
use crate::merge::Span;
use crate::spec::Threads;

/// A Rust type around a C handle.
#[derive(Clone)]
pub struct HandlePlan {
    /// Its name.
    pub name: String,
    /// Its documentation.
    pub doc: String,
    /// The C names under which rustdoc finds it.
    pub aliases: Vec<String>,
    /// Whether clones share the handle.
    pub clone: bool,
    /// How it is owned; none where the ownership core's type of the same name does that.
    pub owned: Option<Ownership>,
    /// If the core owns it: its type in `sys`, once it is bound.
    pub core_c_type: Option<syn::Type>,
    /// If the core owns it and it has `as_raw`: that method's documentation.
    pub as_raw: Option<String>,
}

/// A type of `portable` that holds any backend's type of its name.
pub struct ApartPlan {
    /// That name.
    pub name: String,
    /// The topic that declares it, which names its file.
    pub topic: String,
    /// Its documentation.
    pub doc: String,
    /// The C names under which rustdoc finds it.
    pub aliases: Vec<String>,
    /// The documentation of its method `close`, if it has one.
    pub close: Option<String>,
}

/// How a handle outside the ownership core is owned.
#[derive(Clone)]
pub struct Ownership {
    /// Which threads may use it.
    pub threads: Threads,
    /// Its type in `sys`; none in `portable`.
    pub c_type: Option<syn::Type>,
    /// The function that ends its life; none where a parent owns it.
    pub destroy: Option<Destroy>,
    /// Whether its C type is a struct, which is kept in a box.
    pub by_value: bool,
    /// Whether it can also stand for a handle that the library only lends.
    pub lent: bool,
    /// The type of its second field.
    pub state: Option<syn::Type>,
}

/// The call that ends a handle's life.
#[derive(Clone)]
pub struct Destroy {
    /// The function's source name.
    pub function: String,
    /// Each of its ABIs that takes the handle: its releases, its name in `sys`, its type for the handle, and whether it
    /// takes a pointer to that.
    pub calls: Vec<(Span, String, syn::Type, bool)>,
    /// What `close` says of it.
    pub note: super::Note,
}

/// An enum, a set of flags or a struct.
#[derive(Clone)]
pub struct TypePlan {
    /// Its name.
    pub name: String,
    /// The topic that declares it, which names its file.
    pub topic: String,
    /// Its documentation.
    pub doc: String,
    /// Whether users see it.
    pub public: bool,
    /// Whether the ownership core defines it.
    pub is_core: bool,
    /// Its members.
    pub shape: Shape,
}

/// The members of a type.
#[derive(Clone)]
pub enum Shape {
    /// Variants without data.
    Enum(Vec<Member>),
    /// Flags. Each has the bit of its position, whatever its value in C.
    Flags(Vec<Member>),
    /// Private fields with accessors.
    Struct {
        /// The fields.
        fields: Vec<FieldPlan>,
        /// Whether users build it.
        input: bool,
    },
}

/// A variant or a flag.
#[derive(Clone)]
pub struct Member {
    /// Its name.
    pub name: String,
    /// Its documentation.
    pub doc: String,
    /// The C constants behind it, in any library.
    pub aliases: Vec<String>,
}

/// A field of a struct.
#[derive(Clone)]
pub struct FieldPlan {
    /// Its name.
    pub name: String,
    /// Its documentation.
    pub doc: String,
    /// Its type, without the `Option`.
    pub ty: syn::Type,
    /// Whether it is an `Option`.
    pub optional: bool,
    /// Whether its type implements `Default`.
    pub has_default: bool,
    /// The type that its accessor lends, where the field is not `Copy`.
    pub lent_as: Option<syn::Type>,
}

/// The C constants behind the members of an enum or a set of flags, in the members' order.
pub struct ConstantTable {
    /// The Rust type.
    pub rust: String,
    /// Where the library binds it.
    pub place: Place,
    /// The name of the static.
    pub name: String,
    /// The constants.
    pub constants: Vec<ConstantPlan>,
}

/// A C constant's value on each span of releases.
#[derive(Clone)]
pub struct ConstantPlan {
    /// Its C name, or the Rust member's where the library lacks it.
    pub name: String,
    /// Its values; none where the library lacks it.
    pub values: Vec<(i128, Span)>,
}

impl ConstantPlan {
    /// The releases that have it.
    pub fn span(&self) -> Span {
        self.values.iter().fold(Span(0), |span, (_, more)| span | *more)
    }
}

/// Which way a value goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    /// From the library to the caller.
    FromC,
    /// From the caller to the library.
    ToC,
}

/// How one value is converted.
#[derive(Clone)]
pub struct Conversion {
    /// The conversion itself.
    pub how: How,
    /// The `sys` newtype around the C number, where it is an enum.
    pub newtype: Option<syn::Type>,
}

/// The kinds of conversion.
#[derive(Clone)]
pub enum How {
    /// The types are the same.
    Same,
    /// Between integers, checked.
    Number,
    /// Between this type of number and a pointer, an address or a handle of that type.
    Address(&'static str, Box<syn::Type>),
    /// From `usize` to a function pointer.
    Callback,
    /// Between `bool` and an integer.
    Bool,
    /// Between `Duration` and a number of units, of which a second has this many.
    Duration(u32),
    /// Between an enum and its constants.
    Enum {
        /// The Rust type.
        rust: String,
        /// Its [`ConstantTable`].
        table: String,
    },
    /// Between flags and their constants.
    Flags {
        /// The Rust type.
        rust: String,
        /// Its [`ConstantTable`].
        table: String,
    },
    /// Through the [`StructConversion`] of this name.
    Struct(String),
    /// From an array of characters to a `String`.
    Text,
    /// Between arrays of single bytes.
    Bytes,
    /// Between arrays of integers, checked.
    Numbers,
    /// Between `Dim3` and an array of three integers.
    Dim3,
}

/// A function that converts one Rust struct to or from one C layout.
pub struct StructConversion {
    /// The function's name.
    pub function: String,
    /// Which way it converts.
    pub direction: Direction,
    /// The Rust struct.
    pub rust: String,
    /// The struct in `sys`.
    pub c_type: syn::Type,
    /// The C fields that are always written with one value.
    pub fixed: Vec<(FieldPath, Fixed)>,
    /// The spec's keys for those.
    pub fixed_keys: Vec<String>,
    /// Each field of the Rust struct.
    pub fields: Vec<FieldConversion>,
}

/// One field of a [`StructConversion`].
pub struct FieldConversion {
    /// The Rust field.
    pub name: String,
    /// Whether it is an `Option`.
    pub optional: bool,
    /// The C field; none where this layout lacks it.
    pub c: Option<(FieldPath, Conversion)>,
}

/// A function that fills a struct by asking for one number at a time.
pub struct Gathered {
    /// The struct.
    pub rust: String,
    /// The enum whose variants are the questions.
    pub questions: String,
    /// Each field.
    pub fields: Vec<GatheredField>,
}

/// One field of a [`Gathered`] struct.
pub struct GatheredField {
    /// Its name.
    pub name: String,
    /// Whether it is an `Option`.
    pub optional: bool,
    /// The variants that give it, and how their answers become its type; none where it keeps its default.
    pub answers: Option<(Vec<String>, How)>,
}

/// A number that the spec fixes.
#[derive(Clone)]
pub struct Fixed {
    /// The number itself.
    pub value: FixedValue,
    /// The `sys` newtype around it, where the C type is an enum.
    pub newtype: Option<syn::Type>,
}

/// Where a fixed number comes from.
#[derive(Clone)]
pub enum FixedValue {
    /// The spec.
    Literal(i128),
    /// A constant's value on the loaded release.
    Constant(ConstantPlan),
}

/// The way from a C struct to one of its fields.
#[derive(Clone, Default)]
pub struct FieldPath {
    /// The names in `sys`, outermost first.
    pub names: Vec<String>,
    /// Whether the last is a bitfield, and so has accessors.
    pub bitfield: bool,
    /// Whether it passes through a union, so that reading it is `unsafe`.
    pub in_union: bool,
}
