//! The real state machines under a seeded clock, network and disk. A failure prints its seed.
//!
//! `RUNS` sets how many seeds each test tries, and `SEED` the first.
#![cfg(not(target_arch = "wasm32"))]

mod cluster;
#[path = "../engine/disk.rs"]
#[expect(dead_code, reason = "the rest serves the engine's tests")]
mod disk;
mod electorate;
#[path = "../engine/mirror.rs"]
mod mirror;
mod network;
mod replication;
mod reply;
mod schedule;
mod seeds;
mod sentinel;
mod shard;
#[path = "../engine/values/store.rs"]
#[expect(dead_code, reason = "the rest serves the engine's tests")]
mod store;
mod sync;
mod tabs;
