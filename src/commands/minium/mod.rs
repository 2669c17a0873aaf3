//! What Minium's own client needs beyond Redis's commands. As commands, they work over any connection.

mod transfer;

pub use transfer::*;
