//! Values: macros, `static const` variables and the enumerators of unnamed enums.

use super::declarations::Declarations;
use super::types::{Expressed, Types};
use crate::clang::{Cursor, CursorKind, Evaluated, Shape, Ty};
use crate::facts::{Constant, Integer, Primitive, Type, Value};

/// The value of a macro whose probe is `variable`, if it has one. `address` gives it as an integer.
pub fn of_macro<'u>(
    types: &mut Types<'_, 'u>,
    declarations: &Declarations<'u>,
    variable: Cursor<'u>,
    expansion: &str,
    address: impl FnOnce() -> Option<Evaluated>,
) -> Option<Expressed<Constant>> {
    // In C an enumerator is an `int`, but users pass its alias where the enum is asked for.
    if let Some(&enumerator) = declarations.enumerators.get(expansion.trim_matches(['(', ')', ' '])) {
        let owner = enumerator.parent()?;
        return match variable.evaluate()? {
            Evaluated::Integer(value) => Some(of_enumerator(types, owner, value)),
            _ => None,
        };
    }
    let (expression, ty) = typed(variable)?;
    match (ty.canonical().shape(), variable.evaluate()) {
        (Shape::Pointer(_), None) => of_value(types, ty, expression, address()?),
        (_, value) => of_value(types, ty, expression, value?),
    }
}

/// The expression of a macro whose probe is `variable`, and its type.
pub fn typed(variable: Cursor<'_>) -> Option<(Cursor<'_>, Ty<'_>)> {
    let mut expression = variable.initializer()?;
    while expression.kind() == CursorKind::Parentheses {
        expression = expression.children().pop()?;
    }
    // Versions of clang differ in the typedefs that they keep through arithmetic, but not in those of a cast.
    Some((expression, if expression.kind() == CursorKind::Cast { expression.ty() } else { variable.ty().canonical() }))
}

/// The value of a `static const` variable, if clang can tell it.
pub fn of_variable<'u>(types: &mut Types<'_, 'u>, variable: Cursor<'u>) -> Option<Expressed<Constant>> {
    let value = variable.evaluate().filter(|_| variable.ty().is_const())?;
    of_value(types, variable.ty(), variable, value)
}

/// An enumerator of the enum `owner`. Without a name for its type, it is an `int` where that can hold it.
pub fn of_enumerator<'u>(types: &mut Types<'_, 'u>, owner: Cursor<'u>, value: Integer) -> Expressed<Constant> {
    let ty = match types.tag(owner)? {
        Type::Primitive(_) if i32::try_from(value.get()).is_ok() => Type::Primitive(Primitive::Int),
        ty => ty,
    };
    Ok(Constant { ty, value: Value::Integer(value) })
}

fn of_value<'u>(
    types: &mut Types<'_, 'u>,
    ty: Ty<'u>,
    declarator: Cursor<'u>,
    value: Evaluated,
) -> Option<Expressed<Constant>> {
    let value = match value {
        Evaluated::Integer(integer) => Value::Integer(integer),
        Evaluated::Float(float) if float.is_finite() => Value::Float(float),
        Evaluated::Float(_) => return Some(Err("is not a finite number".into())),
        Evaluated::Bytes(bytes) => {
            return Some(match ty.canonical().shape() {
                Shape::Array(_, length) if length <= bytes.len() as u64 => Err("is a string without its NUL".into()),
                Shape::Array(..) | Shape::Pointer(_) => of_string(bytes),
                _ => Err("is made from the address of a string".into()),
            });
        }
        Evaluated::WideString => return Some(Err("is a wide string".into())),
    };
    Some(types.convert(ty, declarator).map(|ty| Constant { ty, value }))
}

/// Every string is a `const char *`, so that a change of its length is no change of type.
fn of_string(bytes: Vec<u8>) -> Expressed<Constant> {
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("is a string that holds a NUL or is not UTF-8")?;
    Ok(Constant { ty: Type::ConstPtr(Type::Primitive(Primitive::Char).into()), value: Value::Text(text) })
}
