//! A Redis-compatible engine that does no I/O of its own. See `docs/architecture.md`.

pub mod persist;
pub mod commands;
pub mod keyspace;
pub mod memory;
pub mod resp;
pub mod server;
pub mod types;
