//! Conversions between [`Json`] and `serde_json::Value`.
#![cfg(feature = "serde_json")]

use gpubind_support::{Error, Result};
use serde_json::Value;

use super::errors::invalid;
use super::syntax::{self, Tree};
use super::{Json, ToJson};

/// It fails where [`Json::parse`] would on the value's text.
impl ToJson for Value {
    #[track_caller]
    fn to_json(&self) -> Result<Json> {
        Json::parse(&self.to_string())
    }
}

impl TryFrom<&Value> for Json {
    type Error = Error;

    #[track_caller]
    fn try_from(value: &Value) -> Result<Self> {
        value.to_json()
    }
}

impl TryFrom<&Json> for Value {
    type Error = Error;

    #[track_caller]
    fn try_from(json: &Json) -> Result<Self> {
        value(json.tree()?)
    }
}

fn value(tree: Tree) -> Result<Value> {
    Ok(match tree {
        Tree::Null => Value::Null,
        Tree::Bool(value) => value.into(),
        Tree::Number(number) => match (syntax::digits(&number), number.contains(['f', 'F'])) {
            (digits, false) if let Ok(integer) = digits.parse::<i64>() => integer.into(),
            (digits, false) if let Ok(integer) = digits.parse::<u64>() => integer.into(),
            (digits, _) => digits.parse::<f64>().map_err(|error| invalid(error.to_string()))?.into(),
        },
        Tree::Text(text) => text.into(),
        Tree::Array(items) => Value::Array(items.into_iter().map(value).collect::<Result<_>>()?),
        Tree::Object(members) => {
            Value::Object(members.into_iter().map(|(key, tree)| Ok((key, value(tree)?))).collect::<Result<_>>()?)
        }
    })
}
