//! JSON documents.
//!
//! Other parts read a [`document::Document`] through a [`value::View`], and find values in it with a [`path::Path`].

mod cbor;
mod commands;
pub mod document;
pub mod edit;
pub mod limits;
mod load;
mod parse;
pub mod path;
pub mod print;
pub mod sort;
pub mod value;

pub use cbor::{decode, encode};
pub use commands::*;
pub use document::NAME;
pub use load::TYPE;
