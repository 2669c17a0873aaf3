//! HyperLogLog, which is kept in a string.

mod commands;
mod registers;

pub use commands::*;
