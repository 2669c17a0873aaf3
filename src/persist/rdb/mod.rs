//! Redis's snapshot format. `value` and `load` deal with one value, and `file` and `reader` with
//! the framing around values.

mod error;
mod file;
mod load;
mod lzf;
mod primitives;
mod reader;
#[cfg(test)]
mod tests;
mod value;

pub use error::RdbError;
pub use file::{Checksum, write_entry, write_footer, write_header, write_select};
pub use reader::{Reader, Record};
