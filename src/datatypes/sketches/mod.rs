//! Sketches: values of a bounded size that answer approximately. Each folder has one type and its commands.
//!
//! No sketch reads a clock or the store's entropy, and no read changes one. So the same writes give the same bytes in
//! the log, on a replica and on a device.

mod bloom;
mod count_min;
mod cuckoo;
mod digest;
mod hashing;
mod pages;
mod stored;
mod support;
#[cfg(test)]
mod tests;
mod top_k;
mod way_back;

pub use bloom::commands::*;
pub use count_min::commands::*;
pub use cuckoo::commands::*;
pub use digest::commands::*;
pub use top_k::commands::*;

use crate::rdb::ValueType;
use crate::rdb::module::ModuleName;
use stored::{Sketch, type_of};

pub const NAMES: [ModuleName; 5] = [
    bloom::Bloom::NAME,
    cuckoo::Cuckoo::NAME,
    count_min::CountMin::NAME,
    top_k::TopK::NAME,
    digest::Digest::NAME,
];

pub const TYPES: &[&ValueType] = &[
    &type_of::<bloom::Bloom>(),
    &type_of::<cuckoo::Cuckoo>(),
    &type_of::<count_min::CountMin>(),
    &type_of::<top_k::TopK>(),
    &type_of::<digest::Digest>(),
];
