//! A Redis-compatible engine that does no I/O of its own. See `docs/internals/architecture.md`.

// The tests share helpers with those outside the crate.
#[cfg(test)]
extern crate self as minium;

pub mod access;
pub mod address;
pub mod builtins;
mod bytes;
pub mod cluster;
mod commands;
pub mod data;
mod datatypes;
pub mod engine;
pub mod import;
pub mod keyspace;
pub mod memory;
pub mod migration;
pub mod parts;
pub mod persist;
pub mod rdb;
pub mod replication;
pub mod resp;
pub mod script;
pub mod scripting;
pub mod search;
pub mod sentinel;
pub mod server;
pub mod shard;
pub mod sync;
pub mod table;
pub mod tabs;
pub mod text;
pub mod types;
mod vector;
#[cfg(target_arch = "wasm32")]
pub mod web;
mod work;
