//! Values and their compact encodings. Nothing here knows a command.

pub mod element;
pub mod glob;
pub mod limits;
pub mod rank_tree;
