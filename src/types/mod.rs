//! Values and their compact encodings. Nothing here knows a command.

pub mod blob;
pub mod element;
pub mod glob;
pub mod hashing;
pub mod limits;
pub mod rank_tree;
pub mod table;
pub mod value;
