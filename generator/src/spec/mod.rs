//! The spec: strict TOML, read into plain data that keeps its source spans. Nothing here looks at headers.

mod adapter;
mod expression;
mod files;
mod library;
mod load;
mod lock;
mod manual;
pub mod mentions;
mod method;
pub mod overlay;
mod quirk;
pub mod reader;
mod role;
mod scan;
mod sets;
mod shared;
mod strays;
mod topic;
mod tree;

pub use adapter::*;
pub use expression::Expr;
pub use files::{Files, is_builtin, stem};
pub use library::*;
pub use load::*;
pub use lock::{Layers, Lock};
pub use manual::{Manual, ManualFunction};
pub use method::{ForwardSpec, MethodSpec};
pub use quirk::{QuirkSpec, Releases};
pub use reader::{Entries, Text};
pub use role::*;
pub use scan::*;
pub use sets::Defaults;
pub use shared::overlap;
pub use topic::*;
pub use tree::*;
