//! Values and their compact encodings. Nothing here knows a command.

pub mod blob;
pub mod expiring_hash;
pub mod extension;
pub mod frozen_string;
pub mod glob;
pub mod hash;
pub mod hashing;
pub mod intset;
pub mod limits;
pub mod list;
pub mod list_node;
pub mod listpack;
pub mod lzf;
#[cfg(test)]
mod model_tests;
pub mod output;
pub mod rank_tree;
pub mod set;
pub mod sorted_set;
pub mod table;
pub mod value;
