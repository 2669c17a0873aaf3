//! Dictionaries of suggestions, for completing what a user has begun to type.

mod commands;
mod dictionary;
mod ranking;
mod stored;
#[cfg(test)]
mod tests;

pub use commands::*;
pub use dictionary::Dictionary;
pub use stored::{NAME, TYPE};
