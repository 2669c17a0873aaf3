//! What syncing does with values. Content is compared through ordinary reads, and never through a digest alone.

mod digests;
mod patches;
mod store;
mod undo;
mod writes;
