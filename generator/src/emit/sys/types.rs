//! Constants, enums and the other types that have no fields.

use super::each;
use crate::resolve::sys::{Declared, SysConstant, SysPlan, SysType};

pub(super) fn constants(plan: &SysPlan) -> String {
    each(&plan.constants, |Declared { ident, doc, item: SysConstant { ty, value } }| {
        format!("\n/// {doc}\npub const {ident}: {ty} = {value};\n")
    })
}

pub(super) fn enums(plan: &SysPlan) -> String {
    each(&plan.types, |Declared { ident, doc, item }| {
        let SysType::Enum { repr, values } = item else { return String::new() };
        let values = each(values, |Declared { ident, doc, item }| {
            format!("    /// {doc}\n    pub const {ident}: Self = Self({item});\n")
        });
        format!(
            "
/// {doc}
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct {ident}(pub {repr});

impl {ident} {{
{values}}}
"
        )
    })
}

pub(super) fn typedefs(plan: &SysPlan) -> String {
    each(&plan.types, |Declared { ident, doc, item }| match item {
        SysType::Alias(target) => format!("\n/// {doc}\npub type {ident} = {target};\n"),
        SysType::Reexport(path) => format!("\n/// {doc}\npub use {path} as {ident};\n"),
        SysType::Opaque => format!("\n/// {doc}\n#[repr(C)]\npub struct {ident} {{\n    _opaque: [u8; 0],\n}}\n"),
        SysType::Enum { .. } | SysType::Record(_) => String::new(),
    })
}
