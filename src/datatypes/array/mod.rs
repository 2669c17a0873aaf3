//! Arrays: strings at indexes from 0 to 2^64 − 2, with any gaps between them.

mod codec;
mod grep;
mod indexes;
mod reading;
mod reducing;
mod value;
mod writing;

pub use codec::TYPE;
pub use grep::argrep;
pub use reading::*;
pub use reducing::arop;
pub use writing::*;
