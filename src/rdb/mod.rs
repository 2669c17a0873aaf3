//! Redis's snapshot format. `value` and `load` deal with one value, and `file` and `reader` with
//! the framing around values. Types beyond the five basic ones bring their own codecs, through `registry`.

mod checksum;
pub mod codes;
mod error;
mod expiring_hash;
mod file;
mod legacy;
mod load;
mod long_string;
pub mod module;
pub mod payload;
mod portable;
mod primitives;
mod reader;
mod registry;
mod sliced;
#[cfg(test)]
mod tests;
mod value;

pub use checksum::Checksum;
pub use error::{RdbError, Stop};
pub use expiring_hash::EXPIRING_HASHES;
pub use file::{
    AUXILIARY, LIBRARY, NEWEST_VERSION, OLDEST_WRITTEN_VERSION, Style, header, version_of, write_auxiliary,
    write_entry, write_footer, write_key, write_library, write_select, write_sizes,
};
pub use legacy::LEGACY_ENCODINGS;
pub use primitives::{Input, write_bytes, write_length, write_number};
pub use reader::{FOREIGN_INDEX, Reader, Record};
pub use registry::{Format, PartCommands, ValueLoader, ValueType, commands_of_part, declare, register};
pub use sliced::SlicedValue;
