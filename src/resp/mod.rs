//! The Redis protocol: requests in, RESP2 or RESP3 replies out.

mod answer;
mod inline;
mod reply;
mod request;

pub use answer::{Answer, Unread};
pub use inline::split_words;
pub use reply::{Pending, Protocol, Reply, write_command};
pub use request::{ProtocolError, RequestLimits, RequestParser, Words, skim_command};
