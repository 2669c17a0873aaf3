//! The index of a VECTOR field. See `docs/internals/search.md`.
//!
//! `graph`, `codes` and `exact` know only vectors and the numbers of their nodes. `owners`, `ranking` and `index`
//! add documents.

mod codes;
mod exact;
mod graph;
mod index;
pub mod options;
mod owners;
mod ranking;
#[cfg(test)]
mod tests;

pub use options::{Detail, Element, Exact, Hnsw, Metric, Options, Stored, Tuning, Vectors};

pub fn new(options: &Options) -> Box<dyn Vectors> {
    Box::new(index::Index::new(options))
}
