//! The way from a C struct or union to one of its members.

use super::ctype::CType;
use super::naming::loose;
use super::plan::FieldPath;
use super::sys::field_ident;
use crate::facts::Field;

/// A member that was found.
pub struct Member<'a> {
    /// The way to it in `sys`.
    pub path: FieldPath,
    /// The way to it in C, with dots.
    pub dotted: String,
    /// Its type.
    pub ty: CType<'a>,
}

/// The member at a dotted path, or at the first of `a|b` that exists. Case and underscores make no difference.
pub fn find<'a>(ty: CType<'a>, paths: &str) -> Option<Member<'a>> {
    let start = || Member { path: FieldPath::default(), dotted: String::new(), ty };
    paths.split('|').find_map(|path| path.split('.').try_fold(start(), |member, name| step(&member, name)))
}

/// The field `name` of `outer`, which may lie in an anonymous member; or the element of that number.
fn step<'a>(outer: &Member<'a>, name: &str) -> Option<Member<'a>> {
    if let Ok(index) = name.parse::<u64>() {
        let (ty, _) = outer.ty.array().filter(|(_, len)| index < *len)?;
        let mut path = outer.path.clone();
        path.names.push(index.to_string());
        return Some(Member { path, dotted: format!("{}.{index}", outer.dotted), ty });
    }
    let (record, ty) = outer.ty.record()?;
    let (mut anonymous, wanted) = (0.., loose(name));
    let may_be_it = |field: &&Field| field.name.as_ref().map_or(field.bits.is_none(), |found| loose(found) == wanted);
    record.fields.iter().filter(may_be_it).find_map(|field| {
        let mut path = outer.path.clone();
        path.names
            .push(field.name.as_deref().map_or_else(|| format!("anon{}", anonymous.next().unwrap_or(0)), field_ident));
        (path.bitfield, path.in_union) = (field.bits.is_some(), path.in_union || record.union);
        let inner = Member { path, dotted: outer.dotted.clone(), ty: ty.with(&field.ty) };
        match &field.name {
            None => step(&inner, name),
            Some(found) => {
                let dotted = format!("{}.{found}", outer.dotted).trim_start_matches('.').to_owned();
                Some(Member { dotted, ..inner })
            }
        }
    })
}
