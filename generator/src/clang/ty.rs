//! Types.

use clang_sys::*;

use super::{Cursor, Unit, take_string};
use crate::facts::Primitive;

/// A type as it was written, with its qualifiers.
#[derive(Clone, Copy)]
pub struct Ty<'u> {
    unit: &'u Unit,
    raw: CXType,
}

/// The outermost layer of a type, without the sugar that differs between versions of libclang.
pub enum Shape<'u> {
    /// A type of the language.
    Primitive(Primitive),
    /// A typedef, by its declaration.
    Typedef(Cursor<'u>),
    /// A struct, union or enum, by its declaration.
    Tag(Cursor<'u>),
    /// A pointer to this.
    Pointer(Ty<'u>),
    /// An array of this, of length 0 where that is not a constant.
    Array(Ty<'u>, u64),
    /// A function.
    Function,
    /// Anything else: in words, and as the name of an opaque type that can stand for it behind a pointer.
    Other(&'static str, &'static str),
}

/// Calls a function of libclang that only reads this type.
macro_rules! ask {
    ($ty:expr, $name:ident $(, $argument:expr)*) => {{
        let (api, raw) = ($ty.unit.api, $ty.raw);
        // SAFETY: the type's unit is borrowed, and these functions accept a type of any kind.
        unsafe { call!(api, $name(raw $(, $argument)*)) }
    }};
}

impl<'u> Ty<'u> {
    /// `raw` must have come from `unit`.
    pub(super) fn new(unit: &'u Unit, raw: CXType) -> Self {
        Self { unit, raw }
    }

    fn related(self, raw: CXType) -> Self {
        Self { raw, ..self }
    }

    /// Its outermost layer.
    #[expect(non_upper_case_globals, reason = "libclang's names")]
    pub fn shape(self) -> Shape<'u> {
        let declaration = || Cursor::new(self.unit, ask!(self, clang_getTypeDeclaration));
        match self.raw.kind {
            CXType_Void => Shape::Primitive(Primitive::Void),
            CXType_Bool => Shape::Primitive(Primitive::Bool),
            CXType_Char_S => Shape::Primitive(Primitive::Char),
            CXType_SChar => Shape::Primitive(Primitive::SChar),
            CXType_UChar | CXType_Char_U => Shape::Primitive(Primitive::UChar),
            CXType_Short => Shape::Primitive(Primitive::Short),
            CXType_UShort => Shape::Primitive(Primitive::UShort),
            CXType_Int | CXType_WChar => Shape::Primitive(Primitive::Int),
            CXType_UInt => Shape::Primitive(Primitive::UInt),
            CXType_Long => Shape::Primitive(Primitive::Long),
            CXType_ULong => Shape::Primitive(Primitive::ULong),
            CXType_LongLong => Shape::Primitive(Primitive::LongLong),
            CXType_ULongLong => Shape::Primitive(Primitive::ULongLong),
            CXType_Char16 => Shape::Primitive(Primitive::U16),
            CXType_Char32 => Shape::Primitive(Primitive::U32),
            CXType_Float => Shape::Primitive(Primitive::Float),
            CXType_Double => Shape::Primitive(Primitive::Double),
            CXType_Typedef => Shape::Typedef(declaration()),
            CXType_Record | CXType_Enum => Shape::Tag(declaration()),
            CXType_Elaborated => self.related(ask!(self, clang_Type_getNamedType)).shape(),
            CXType_Pointer => Shape::Pointer(self.related(ask!(self, clang_getPointeeType))),
            CXType_ConstantArray | CXType_IncompleteArray | CXType_VariableArray => {
                let length = ask!(self, clang_getArraySize).try_into().unwrap_or(0);
                Shape::Array(self.related(ask!(self, clang_getArrayElementType)), length)
            }
            CXType_FunctionProto | CXType_FunctionNoProto => Shape::Function,
            CXType_LongDouble => Shape::Other("`long double`", "c_longdouble"),
            CXType_Int128 | CXType_UInt128 => Shape::Other("`__int128`", "c_int128"),
            CXType_Half | CXType_Float16 => Shape::Other("an extended float type", "c_float16"),
            CXType_BFloat16 => Shape::Other("an extended float type", "c_bfloat16"),
            CXType_Float128 => Shape::Other("an extended float type", "c_float128"),
            CXType_Complex => Shape::Other(
                "a `_Complex` type",
                match ask!(self, clang_getElementType).kind {
                    CXType_Float => "c_complex_float",
                    CXType_Double => "c_complex_double",
                    _ => "c_complex",
                },
            ),
            CXType_Vector | CXType_ExtVector => Shape::Other("a vector type", "c_vector"),
            CXType_Atomic => Shape::Other("an `_Atomic` type", "c_atomic"),
            CXType_LValueReference | CXType_RValueReference => Shape::Other("a C++ reference", "c_other"),
            kind if self.canonical().raw.kind != kind => self.canonical().shape(),
            _ => Shape::Other("a type that is not standard C", "c_other"),
        }
    }

    /// The same type with every typedef followed.
    pub fn canonical(self) -> Self {
        self.related(ask!(self, clang_getCanonicalType))
    }

    /// How clang writes it, which depends on the version but for a lone name.
    pub fn spelling(self) -> String {
        let spelling = ask!(self, clang_getTypeSpelling);
        // SAFETY: the string was just returned.
        unsafe { take_string(self.unit.api, spelling) }
    }

    /// Whether it is `const`, here or in a typedef. An array is if its elements are.
    pub fn is_const(self) -> bool {
        ask!(self.canonical(), clang_isConstQualifiedType) != 0
    }

    /// Its size in bytes, if it is complete.
    pub fn size(self) -> Option<u64> {
        ask!(self, clang_Type_getSizeOf).try_into().ok()
    }

    /// Its alignment in bytes, if it is complete.
    pub fn align(self) -> Option<u64> {
        ask!(self, clang_Type_getAlignOf).try_into().ok()
    }

    /// Whether it lies in another address space than ordinary data, as `__seg_gs` does.
    pub fn is_elsewhere(self) -> bool {
        ask!(self.canonical(), clang_getAddressSpace) != 0
    }

    /// Whether it is an instance of a C++ template.
    pub fn is_instance(self) -> bool {
        ask!(self, clang_Type_getNumTemplateArguments) > 0
    }

    /// Whether it is plain data, as every type of C is.
    pub fn is_plain(self) -> bool {
        ask!(self, clang_isPODType) != 0
    }

    /// A record's fields, those of anonymous members among them.
    pub fn fields(self) -> Vec<Cursor<'u>> {
        extern "C" fn collect(field: CXCursor, found: CXClientData) -> CXVisitorResult {
            // SAFETY: `found` is the vector below, which nothing else touches during the visit.
            unsafe { (*found.cast::<Vec<CXCursor>>()).push(field) };
            CXVisit_Continue
        }
        let mut found = Vec::<CXCursor>::new();
        ask!(self, clang_Type_visitFields, collect, (&raw mut found).cast());
        found.into_iter().map(|raw| Cursor::new(self.unit, raw)).collect()
    }

    /// A function's parameters, before arrays and functions decay.
    pub fn parameters(self) -> Vec<Self> {
        let count = u32::try_from(ask!(self, clang_getNumArgTypes)).unwrap_or(0);
        (0..count).map(|index| self.related(ask!(self, clang_getArgType, index))).collect()
    }

    /// A function's result.
    pub fn result(self) -> Self {
        self.related(ask!(self, clang_getResultType))
    }

    /// Whether a function's parameters end in `...`. A declaration with `()` does not count.
    pub fn is_variadic(self) -> bool {
        self.canonical().raw.kind == CXType_FunctionProto && ask!(self, clang_isFunctionTypeVariadic) != 0
    }

    /// Whether a function has the calling convention of C.
    pub fn is_c_call(self) -> bool {
        ask!(self, clang_getFunctionTypeCallingConv) == CXCallingConv_C
    }
}
