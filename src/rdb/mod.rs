//! Redis's snapshot format. `value` and `load` deal with one value, and `file` and `reader` with
//! the framing around values.

mod checksum;
mod error;
mod expiring_hash;
mod file;
mod legacy;
mod load;
mod long_string;
mod output;
pub mod payload;
mod portable;
mod primitives;
mod reader;
mod sliced;
mod stream;
#[cfg(test)]
mod tests;
mod value;

pub use checksum::Checksum;
pub use error::RdbError;
pub use file::{
    LIBRARY, NEWEST_VERSION, OLDEST_WRITTEN_VERSION, Style, header, version_of, write_auxiliary, write_entry,
    write_footer, write_key, write_library, write_select, write_sizes,
};
pub use reader::{Reader, Record};
pub use sliced::SlicedValue;
