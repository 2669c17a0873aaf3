//! Commands about the store as a whole.

mod config;
mod databases;
mod info;
mod observe;
mod saving;

pub use config::*;
pub use databases::*;
pub use info::*;
pub use observe::*;
pub use saving::*;
