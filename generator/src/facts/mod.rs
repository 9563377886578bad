//! The stored form of one release of one library.
//!
//! Facts hold no Rust names, absolute paths, line numbers or vendor prose, and types are stored by structure, so
//! that the same headers give the same bytes on every machine.

mod model;
mod parts;
mod reading;
pub mod scalar;
mod spell;
mod store;
mod validate;

pub use model::*;
pub use parts::{Held, Part};
pub use store::{FORMAT, parse, read, read_all, read_named};
pub use validate::{is_identifier, is_symbol, validate};

pub use crate::release::Release;
