//! Dtypes: the built-in ones, those of Rust's types, and custom ones.

use std::ffi::c_void;
use std::sync::LazyLock;

use gpubind_support::{Error, ErrorKind, Result, convert};
pub use gpubind_support::{Pod, Zeroable};

use super::errors::invalid;
use super::working::linked_symbol;
use super::{Dtype, sys};

/// OCCA lists every number inside a dtype to check a kernel's argument, and counts sizes in an `int`.
const MAX_SIZE: usize = 1 << 16;

/// A type that typed memory can hold. Implement it for a `#[repr(C)]` struct with [`Dtype::structure`].
pub trait Element: Pod {
    /// Its dtype. An allocation refuses one whose size is not the type's.
    fn dtype() -> Result<Dtype>;
}

macro_rules! elements {
    ($($name:literal: $($type:ty),*;)*) => {$($(
        impl Element for $type {
            #[track_caller]
            fn dtype() -> Result<Dtype> {
                Dtype::builtin($name)
            }
        }
    )*)*};
}

elements!("char": i8, u8; "short": i16, u16; "int": i32, u32; "long": i64, u64; "float": f32; "double": f64;);

/// It fits a kernel's vector type, such as `float4`.
impl<T: Element, const N: usize> Element for [T; N]
where
    Self: Pod,
{
    #[track_caller]
    fn dtype() -> Result<Dtype> {
        T::dtype()?.tuple(N)
    }
}

type Variable = fn() -> Result<*const sys::occaDtype>;

macro_rules! builtins {
    ($($($spelling:literal)|+ $variable:ident)*) => {
        const BUILTINS: &[(&[&str], Variable)] = &[$((&[$($spelling),+], sys::$variable)),*];
    };
}

// The variables of the sized names only refer to these, and count as 0 bytes inside a struct or tuple.
builtins! {
    "none" occaDtypeNone "void" occaDtypeVoid "byte" occaDtypeByte "bool" occaDtypeBool
    "char" | "int8" | "uint8" occaDtypeChar "short" | "int16" | "uint16" occaDtypeShort
    "int" | "int32" | "uint32" occaDtypeInt "long" | "int64" | "uint64" occaDtypeLong
    "float" occaDtypeFloat "double" occaDtypeDouble
    "char2" occaDtypeChar2 "char3" occaDtypeChar3 "char4" occaDtypeChar4
    "uchar2" occaDtypeUchar2 "uchar3" occaDtypeUchar3 "uchar4" occaDtypeUchar4
    "short2" occaDtypeShort2 "short3" occaDtypeShort3 "short4" occaDtypeShort4
    "ushort2" occaDtypeUshort2 "ushort3" occaDtypeUshort3 "ushort4" occaDtypeUshort4
    "int2" occaDtypeInt2 "int3" occaDtypeInt3 "int4" occaDtypeInt4
    "uint2" occaDtypeUint2 "uint3" occaDtypeUint3 "uint4" occaDtypeUint4
    "long2" occaDtypeLong2 "long3" occaDtypeLong3 "long4" occaDtypeLong4
    "ulong2" occaDtypeUlong2 "ulong3" occaDtypeUlong3 "ulong4" occaDtypeUlong4
    "float2" occaDtypeFloat2 "float3" occaDtypeFloat3 "float4" occaDtypeFloat4
    "double2" occaDtypeDouble2 "double3" occaDtypeDouble3 "double4" occaDtypeDouble4
}

/// Whether a launch only reads the built-in dtypes. OCCA fills a list in each when it first checks an argument against
/// it, and only its C++ API can have that done beforehand.
pub(crate) static ARE_SETTLED: LazyLock<bool> = LazyLock::new(|| {
    type Check = unsafe extern "C" fn(usize, usize) -> bool;
    let Some(symbol) = linked_symbol("_ZNK4occa7dtype_t13canBeCastedToERKS0_") else { return false };
    // SAFETY: that is `dtype_t::canBeCastedTo(const dtype_t &) const`, and each handle holds the address of a `dtype_t`.
    BUILTINS.iter().filter_map(|(_, variable)| variable().ok()).for_each(|handle| unsafe {
        let dtype = super::devices::address(*handle);
        std::mem::transmute::<*mut c_void, Check>(symbol.as_ptr())(dtype, dtype);
    });
    true
});

impl Dtype {
    /// The built-in dtype of this name in OKL, such as `float`, `uint64`, `int4` or `byte`. It is never freed.
    ///
    /// OCCA does not tell signed from unsigned numbers. `byte` fits every pointer parameter.
    #[track_caller]
    pub fn builtin(name: &str) -> Result<Self> {
        match BUILTINS.iter().find(|(names, _)| names.contains(&name)) {
            // SAFETY: the variable is a constant, whose dtype lives as long as the library.
            Some((_, variable)) => Ok(unsafe { Self::from_lent(*convert::here(variable())?, None, Vec::new()) }),
            None => Err(Error::new(ErrorKind::NotFound, format!("OCCA has no built-in dtype {name:?}"))),
        }
    }

    /// A dtype of `size` bytes whose inside OCCA does not know. Like every custom dtype, it has at most 64 KiB.
    #[track_caller]
    pub fn opaque(name: &str, size: usize) -> Result<Self> {
        Self::named(name, allowed(size)?)
    }

    /// `len` of this dtype in a row.
    #[track_caller]
    pub fn tuple(&self, len: usize) -> Result<Self> {
        let size = allowed(self.size()?.saturating_mul(len))?;
        self.repeated(len)?.checked(size)
    }

    /// A struct of these fields, with no padding between them.
    #[track_caller]
    pub fn structure(name: &str, fields: &[(&str, &Dtype)]) -> Result<Self> {
        let mut size = 0;
        for (_, field) in fields {
            size = allowed(size + allowed(field.size()?)?)?;
        }
        let (size, name) = (allowed(size)?, gpubind_support::convert::c_string("name", name)?);
        let parents = fields.iter().map(|(_, field)| Box::new(field.0.clone()) as _).collect();
        // SAFETY: the dtype is new, and keeps its fields' alive.
        unsafe {
            let made = Self::from_parts(sys::occaCreateDtype(name.as_ptr(), 0)?, None, parents);
            for (name, field) in fields {
                made.add_field(name, field)?;
            }
            made.checked(size)
        }
    }

    /// Refuses a new dtype that OCCA miscounted, or that is too deep for its recursion.
    #[track_caller]
    fn checked(self, size: usize) -> Result<Self> {
        if self.size()? != size {
            return Err(invalid("a dtype that was read from JSON cannot be part of another"));
        }
        if self.to_json()?.tree().is_err() {
            return Err(invalid("the dtype is nested so deeply that JSON cannot describe it"));
        }
        Ok(self)
    }
}

#[track_caller]
fn allowed(size: usize) -> Result<usize> {
    match size {
        1..=MAX_SIZE => Ok(size),
        _ => Err(invalid(format!("a dtype must have from 1 to {MAX_SIZE} bytes, not {size}"))),
    }
}
