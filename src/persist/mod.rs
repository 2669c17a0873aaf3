//! Keeping a store: snapshots, the log and recovery.

pub mod rdb;
