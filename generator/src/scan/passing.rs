//! Whether a record travels by value in the same way from Rust as from every C compiler.
//!
//! A large record goes on the stack. A small one goes in registers, chosen by what each eight bytes hold, unless a
//! field is misaligned. GCC and clang read those rules differently for the rare records that are refused here.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::facts::{Definition, IN_REGISTERS, Primitive, Record, Type, TypeDecl, scalar};

/// The most members that are looked at, since unions of unions multiply.
const MOST_MEMBERS: usize = 10_000;

/// Whether a parameter or a result of this type is passed alike by all.
pub fn is_agreed(types: &BTreeMap<String, TypeDecl>, ty: &Type) -> bool {
    let mut contents = Contents::new(types);
    if !matches!(contents.kind(ty), Kind::Record(record) if record.size <= IN_REGISTERS) {
        return true;
    }
    contents.add(ty, 0, true);
    let is_absorbed = |bytes: &Range<u64>| bytes.clone().all(|byte| contents.integers[byte as usize / 8]);
    contents.on_stack || !contents.disputed && contents.filler.iter().all(is_absorbed)
}

enum Kind<'a> {
    Scalar { size: u64, is_float: bool },
    Array(&'a Type, u64),
    Record(&'a Record),
}

/// What a small record holds.
struct Contents<'a> {
    types: &'a BTreeMap<String, TypeDecl>,
    /// Which eight bytes hold an integer or a pointer, and so go in an integer register whatever else they hold.
    integers: [bool; 2],
    /// Unnamed bitfields, and gaps that no alignment explains. Some take these for integers, and some for nothing.
    filler: Vec<Range<u64>>,
    /// Whether all see a misaligned field.
    on_stack: bool,
    /// Whether only some do, or there is an array without elements.
    disputed: bool,
    members: usize,
}

impl<'a> Contents<'a> {
    fn new(types: &'a BTreeMap<String, TypeDecl>) -> Self {
        Self { types, integers: [false; 2], filler: Vec::new(), on_stack: false, disputed: false, members: 0 }
    }

    fn kind(&self, mut ty: &'a Type) -> Kind<'a> {
        let of_primitive = |it: Primitive| Kind::Scalar {
            size: scalar::width(it),
            is_float: matches!(it, Primitive::Float | Primitive::Double),
        };
        loop {
            return match ty {
                Type::Primitive(primitive) => of_primitive(*primitive),
                Type::Array(element, length) => Kind::Array(element, *length),
                Type::Record(record) => Kind::Record(record),
                Type::Named(name) => match self.types.get(name).map(|decl| &decl.definition) {
                    Some(Definition::Typedef(target)) => {
                        ty = target;
                        continue;
                    }
                    Some(Definition::Record(record)) => Kind::Record(record),
                    Some(Definition::Enum(values)) => of_primitive(values.repr),
                    Some(Definition::Opaque {}) | None => of_primitive(Primitive::Void),
                },
                Type::Ptr(_) | Type::ConstPtr(_) | Type::Function(_) => of_primitive(Primitive::USize),
            };
        }
    }

    /// Adds a member at `offset`, and gives its size. GCC looks only at the `first` element of each array.
    fn add(&mut self, ty: &'a Type, offset: u64, first: bool) -> u64 {
        self.members += 1;
        if self.members > MOST_MEMBERS {
            self.disputed = true;
            return 0;
        }
        match self.kind(ty) {
            Kind::Scalar { size, is_float } => {
                if !offset.is_multiple_of(size) {
                    *(if first { &mut self.on_stack } else { &mut self.disputed }) = true;
                } else if !is_float {
                    self.add_integer(offset..offset + size);
                }
                size
            }
            Kind::Array(element, length) => {
                self.disputed |= length == 0;
                let indices = 0..length.min(IN_REGISTERS);
                indices.fold(0, |size, index| size + self.add(element, offset + size, first && index == 0))
            }
            Kind::Record(record) => {
                self.add_record(record, offset, first);
                record.size
            }
        }
    }

    fn add_record(&mut self, record: &'a Record, start: u64, first: bool) {
        self.disputed |= !start.is_multiple_of(record.align);
        let mut end = 0;
        for field in &record.fields {
            let offset = start + field.offset;
            let size = match field.bits {
                None => self.add(&field.ty, offset, first),
                Some(bits) => {
                    // GCC takes a bitfield for an integer of the next size up, where its record allows that.
                    self.disputed |= !start.is_multiple_of(u64::from(bits.width).div_ceil(8).next_power_of_two());
                    let size = u64::from(bits.shift + bits.width).div_ceil(8);
                    if field.name.is_none() {
                        self.filler.push(offset..offset + size);
                        continue;
                    }
                    self.add_integer(offset..offset + size);
                    size
                }
            };
            if end < field.offset && record.gap_alignment(end, field.offset).is_none() {
                self.filler.push(start + end..offset);
            }
            end = end.max(field.offset + size);
        }
        if end.next_multiple_of(record.align) < record.size {
            self.filler.push(start + if record.union { 0 } else { end }..start + record.size);
        }
    }

    fn add_integer(&mut self, bytes: Range<u64>) {
        bytes.for_each(|byte| self.integers[byte as usize / 8] = true);
    }
}
