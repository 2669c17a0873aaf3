//! Commands on hashes.

mod expire;
mod field_list;
mod values;

pub use expire::*;
pub use values::*;
