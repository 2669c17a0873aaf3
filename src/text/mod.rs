//! Strings and numbers, as Redis reads and spells them.

pub mod binary_number;
pub mod case;
pub mod decimal;
pub mod element;
pub mod float;
mod grisu;
pub mod long_double;
mod natural;
