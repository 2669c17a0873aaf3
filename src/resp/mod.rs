//! The Redis protocol: requests in, RESP2 or RESP3 replies out.

mod inline;
mod reply;
mod request;

pub use inline::split_words;
pub use reply::{Pending, Protocol, Reply, write_command};
pub use request::{ProtocolError, RequestLimits, RequestParser, Words};
