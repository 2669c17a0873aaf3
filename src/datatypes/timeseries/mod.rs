//! Time series: samples in order of time, with labels and compaction rules.

mod buckets;
mod chunk;
mod commands;
mod filter;
mod index;
mod numbers;
mod query;
mod rules;
mod samples;
mod series;
mod stored;
mod summary;
#[cfg(test)]
mod tests;

pub use commands::*;
pub use stored::{NAME, TYPE};
