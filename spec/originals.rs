//! Shows the hand-written files to tools. As a target of the generated crate, which is never built, it makes
//! `cargo fmt` format them and rust-analyzer count this folder as that crate's.

#[cfg(false)]
#[path = "../generated/originals.rs"]
mod originals;
