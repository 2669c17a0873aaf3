//! The engine as a WebAssembly module, and the storage that browsers offer.

mod config_file;
mod exports;
pub mod indexed_db;
pub mod lock;
