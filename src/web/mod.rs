//! The engine as a WebAssembly module, and the storage that browsers offer.

mod exports;
