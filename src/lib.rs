//! A Redis-compatible engine that does no I/O of its own. See `docs/architecture.md`.

pub mod persist;
pub mod types;
