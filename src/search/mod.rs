//! Indexes over hashes and JSON documents, and the commands that search them. See `docs/internals/search.md`.

mod aggregate;
mod arguments;
mod backlog;
mod bits;
mod create;
mod definition;
pub mod expression;
mod find;
mod index;
mod indexes;
mod language;
mod open_index;
mod plan;
mod put;
pub mod query;
mod records;
mod source;
mod tracking;
pub mod vector;
mod words;

pub use index::column::register_vectors;
pub use language::register_stemmers;
pub use plan::register_distance;

pub mod commands {
    pub use super::aggregate::*;
    pub use super::create::{ft__list, minium_index};
    pub use super::find::minium_find;
    pub use super::put::minium_put;
    pub use super::query::*;
    pub use super::tracking::{minium_track, minium_watch};
}
