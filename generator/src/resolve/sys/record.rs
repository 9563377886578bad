//! Lays out a record's members so that Rust puts each where C does.

use super::spell::{Speller, Underlying, field_ident};
use super::{BitForm, Bitfield, Content, Repr, SysField, SysRecord};
use crate::facts::{Bits, Field, IN_REGISTERS, Primitive, Record, Type, scalar};
use crate::merge::Api;

const POINTER_BYTES: u64 = 8;

/// A member to be laid out. Those of a union may come from different releases.
pub(super) struct Placed<'a> {
    /// Its C name, or one made up for an anonymous member.
    pub name: String,
    pub field: &'a Field,
    pub speller: Speller<'a>,
    pub doc: Option<String>,
}

struct Extent {
    size: u64,
    align: u64,
    /// Whether it is or holds a record, which may have an `align` that `packed` is not allowed around.
    nested: bool,
}

fn extent(api: &Api, release: usize, ty: &Type) -> Extent {
    let underlying = Underlying::of(api, release, ty);
    if let Some(record) = underlying.record() {
        Extent { size: record.size, align: record.align, nested: true }
    } else if let Type::Array(element, length) = underlying.ty {
        let element = extent(api, underlying.release, element);
        Extent { size: element.size * length, ..element }
    } else {
        let size = underlying.primitive().map_or(POINTER_BYTES, scalar::width);
        Extent { size, align: size.max(1), nested: false }
    }
}

impl Placed<'_> {
    fn extent(&self) -> Extent {
        extent(self.speller.api, self.speller.release, &self.field.ty)
    }
}

pub(super) fn lay_out(record: &Record, members: &[Placed<'_>]) -> SysRecord {
    let whole = || members.iter().filter(|member| member.field.bits.is_none()).map(|it| (it.field.offset, it.extent()));
    let packed = whole().any(|(_, extent)| extent.align > record.align)
        && whole().all(|(offset, extent)| !extent.nested && offset % extent.align.min(record.align) == 0);
    let out = SysRecord {
        union: record.union,
        size: record.size,
        align: record.align,
        repr: if packed { Repr::Packed } else { Repr::Natural },
        fields: Vec::new(),
        bitfields: Vec::new(),
    };
    let mut layout = Layout { record, out, end: 0, align: 1 };
    let mut index = 0;
    for run in members.chunk_by(|a, b| !record.union && a.field.bits.is_some() && b.field.bits.is_some()) {
        if run[0].field.bits.is_some() {
            layout.bitfields(run)
        } else {
            layout.member(&run[0], index)
        }
        index += run.len();
    }
    layout.finish()
}

struct Layout<'a> {
    record: &'a Record,
    out: SysRecord,
    /// Where the fields so far end.
    end: u64,
    /// The alignment that they give.
    align: u64,
}

impl Layout<'_> {
    fn member(&mut self, member: &Placed<'_>, index: usize) {
        let (Extent { size, mut align, .. }, offset) = (member.extent(), member.field.offset);
        let (mut ty, mut content) = (member.speller.ty(&member.field.ty), Content::Member(index));
        if self.out.repr == Repr::Packed {
            align = align.min(self.out.align);
        } else if align > self.out.align || offset % align != 0 {
            (ty, content, align) = (format!("gpubind_support::layout::Unaligned<{ty}>"), Content::Unaligned(index), 1);
        }
        self.push(
            SysField { ident: field_ident(&member.name), ty, offset, doc: member.doc.clone(), content },
            size,
            align,
        );
    }

    /// Neighbouring bitfields share one array of bytes.
    fn bitfields(&mut self, run: &[Placed<'_>]) {
        let start = run[0].field.offset;
        let storage = format!("_bits_{}", run[0].name);
        let mut end = 0;
        for (member, Bits { shift, width }) in run.iter().filter_map(|member| Some((member, member.field.bits?))) {
            let underlying = member.speller.underlying(&member.field.ty);
            let (first, width) = ((member.field.offset - start) * 8 + u64::from(shift), u64::from(width));
            end = first + width;
            self.out.bitfields.push(Bitfield {
                getter: field_ident(&member.name),
                setter: field_ident(&format!("set_{}", member.name)),
                storage: field_ident(&storage),
                first,
                width,
                ty: member.speller.ty(&member.field.ty),
                form: match underlying.primitive() {
                    _ if underlying.is_enum() => BitForm::Enum,
                    Some(Primitive::Bool) => BitForm::Bool,
                    _ => BitForm::Integer,
                },
                signed: underlying.primitive().and_then(scalar::is_signed) == Some(true),
            });
        }
        self.bytes(field_ident(&storage), start, end.div_ceil(8));
    }

    fn bytes(&mut self, ident: String, offset: u64, size: u64) {
        self.push(
            SysField { ident, ty: format!("[u8; {size}]"), offset, doc: None, content: Content::Bytes(size) },
            size,
            1,
        );
    }

    fn push(&mut self, field: SysField, size: u64, align: u64) {
        if !self.out.union && self.end.next_multiple_of(align) < field.offset {
            // Bytes of padding would count as integers when registers are chosen, so an empty array makes the gap.
            match self.record.gap_alignment(self.end, field.offset).filter(|_| self.record.size <= IN_REGISTERS) {
                Some(gap) => {
                    let (ident, ty) = (format!("_padding_{}", self.end), format!("[u{}; 0]", gap * 8));
                    self.out.fields.push(SysField {
                        ident,
                        ty,
                        offset: field.offset,
                        doc: None,
                        content: Content::Gap(gap),
                    });
                    self.align = self.align.max(gap);
                }
                None => self.pad(self.end, field.offset),
            }
        }
        self.end = self.end.max(field.offset + size);
        self.align = self.align.max(align);
        self.out.fields.push(field);
    }

    fn pad(&mut self, from: u64, to: u64) {
        self.bytes(format!("_padding_{from}"), from, to - from);
    }

    fn finish(mut self) -> SysRecord {
        let SysRecord { union, size, align, .. } = self.out;
        // Rust has no union without a field.
        if self.end.next_multiple_of(align) < size || union && self.out.fields.is_empty() {
            self.pad(if union { 0 } else { self.end }, size);
        }
        if self.align < align {
            self.out.repr = Repr::Aligned;
        }
        self.out
    }
}
