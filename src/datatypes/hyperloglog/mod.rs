//! HyperLogLog, which is kept in a string.

mod commands;
pub mod registers;

pub use commands::*;
