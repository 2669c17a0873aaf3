//! A Redis-compatible engine that does no I/O of its own. See `docs/architecture.md`.

mod bytes;
pub mod cluster;
pub mod commands;
pub mod engine;
pub mod import;
pub mod keyspace;
pub mod memory;
pub mod persist;
pub mod rdb;
pub mod replication;
pub mod resp;
pub mod script;
pub mod sentinel;
pub mod server;
pub mod tabs;
pub mod types;
#[cfg(target_arch = "wasm32")]
pub mod web;
mod work;
