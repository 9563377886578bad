//! A project in a folder of its own, the fixtures to fill it with, and one crate in which to build its output.

mod build;
pub mod fixtures;
pub mod generator;
mod project;

pub use build::Build;
pub use project::{Project, Run};
