//! Structs and unions, their bitfield accessors, and the assertions of their layouts.

use super::each;
use crate::resolve::sys::{BitForm, Bitfield, Declared, Repr, SysField, SysPlan, SysRecord, SysType};

/// The attributes at the top of the file.
pub(super) const ALLOWANCES: &str = r#"#![allow(missing_docs, reason = "the vendor documents the fields")]
#![allow(
    clippy::undocumented_unsafe_blocks,
    reason = "zero is a value of every C type, and the callers of a union's accessors vouch for its bytes"
)]
"#;

fn all(plan: &SysPlan) -> impl Iterator<Item = (&Declared<SysType>, &SysRecord)> {
    plan.types.iter().filter_map(|ty| if let SysType::Record(record) = &ty.item { Some((ty, record)) } else { None })
}

pub(super) fn records(plan: &SysPlan) -> String {
    each(all(plan), |(ty, record)| definition(ty, record))
}

fn definition(Declared { ident, doc, .. }: &Declared<SysType>, record: &SysRecord) -> String {
    let repr = match record.repr {
        Repr::Natural => "C".into(),
        Repr::Packed => format!("C, packed({})", record.align),
        Repr::Aligned => format!("C, align({})", record.align),
    };
    let keyword = if record.union { "union" } else { "struct" };
    let fields = each(&record.fields, |SysField { ident, ty, doc, .. }| match doc {
        Some(doc) => format!("    /// {doc}\n    pub {ident}: {ty},\n"),
        None => format!("    pub {ident}: {ty},\n"),
    });
    let accessors =
        Vec::from_iter(record.bitfields.iter().map(|bitfield| accessors(bitfield, record.union))).join("\n");
    let accessors = if accessors.is_empty() { accessors } else { format!("\nimpl {ident} {{\n{accessors}}}\n") };
    format!(
        "
/// {doc}
#[derive(Clone, Copy)]
#[repr({repr})]
pub {keyword} {ident} {{
{fields}}}

impl Default for {ident} {{
    #[inline]
    fn default() -> Self {{
        unsafe {{ core::mem::zeroed() }}
    }}
}}
{accessors}"
    )
}

fn accessors(Bitfield { getter, setter, storage, first, width, ty, form, signed }: &Bitfield, union: bool) -> String {
    let [bytes, bytes_mut] = ["&", "&mut "].map(|borrow| match union {
        true => format!("unsafe {{ {borrow}self.{storage} }}"),
        false => format!("{borrow}self.{storage}"),
    });
    let start = match union {
        true => {
            "/// # Safety\n    /// The bytes that hold this bitfield are initialised.\n    #[inline]\n    pub unsafe fn"
        }
        false => "#[inline]\n    pub fn",
    };
    let get = if *signed { "get_signed_bits" } else { "get_bits" };
    let bits = format!("gpubind_support::layout::{get}({bytes}, {first}, {width})");
    let (read, written) = match form {
        BitForm::Integer => (format!("{bits} as _"), "value as _"),
        BitForm::Bool => (format!("{bits} != 0"), "value.into()"),
        BitForm::Enum => (format!("{ty}({bits} as _)"), "value.0 as _"),
    };
    format!(
        "    {start} {getter}(&self) -> {ty} {{
        {read}
    }}

    {start} {setter}(&mut self, value: {ty}) {{
        gpubind_support::layout::set_bits({bytes_mut}, {first}, {width}, {written});
    }}
"
    )
}

/// The file of assertions, if there is a record.
pub(super) fn assertions(plan: &SysPlan) -> Option<String> {
    let assertions = Some(each(all(plan), |(ty, record)| assertion(&ty.ident, record))).filter(|it| !it.is_empty())?;
    Some(format!(
        "//! Each record's size, alignment and offsets, beside those of C on 64-bit Linux.

use core::mem::offset_of;

use gpubind_support::layout::assert_layout;

use super::*;
{assertions}"
    ))
}

fn assertion(name: &str, SysRecord { union, size, align, fields, .. }: &SysRecord) -> String {
    let offsets = each(fields.iter().filter(|_| !union), |SysField { ident, offset, .. }| {
        format!("    (offset_of!({name}, {ident}), {offset}),\n")
    });
    format!(
        "
const _: () = assert_layout({name:?}, &[
    (size_of::<{name}>(), {size}),
    (align_of::<{name}>(), {align}),
{offsets}]);
"
    )
}
