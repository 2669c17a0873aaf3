//! The index of a VECTOR field. See `docs/internals/search.md`.

pub mod options;

pub use options::{Detail, Element, Hnsw, Metric, Options, Stored, Tuning, Vectors};
