//! Values and their compact encodings. Nothing here knows a command.

pub mod binary_number;
pub mod bitmap;
pub mod blob;
pub mod element;
pub mod expiring_hash;
pub mod float;
pub mod frozen_string;
pub mod geo;
pub mod glob;
mod grisu;
pub mod hash;
pub mod hashing;
pub mod hyperloglog;
pub mod intset;
pub mod limits;
pub mod list;
pub mod list_node;
pub mod listpack;
pub mod long_double;
pub mod lzf;
#[cfg(test)]
mod model_tests;
mod natural;
pub mod rank_tree;
pub mod set;
pub mod sorted_set;
pub mod stream;
pub mod table;
pub mod value;
