//! Offline writes that sync.

pub mod values;
