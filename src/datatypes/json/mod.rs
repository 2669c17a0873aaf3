//! JSON documents.
//!
//! Other parts read a [`Document`] through a [`View`], and find values in it with a [`Path`].

mod cbor;
mod commands;
mod document;
mod edit;
mod limits;
mod parse;
mod path;
mod print;
#[cfg(test)]
mod tests;
mod value;

pub use commands::*;
pub use document::{NAME, TYPE};
