//! Indexes over hashes and JSON documents, and the commands that search them.

pub mod expression;
pub mod vector;
