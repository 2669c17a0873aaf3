//! Values and their compact encodings. Nothing here knows a command.

mod binary_number;
pub mod blob;
pub mod element;
pub mod float;
pub mod glob;
mod grisu;
pub mod hashing;
pub mod limits;
pub mod long_double;
pub mod rank_tree;
pub mod table;
pub mod value;
