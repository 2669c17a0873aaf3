//! The Redis protocol: requests and their arguments in, RESP2 or RESP3 replies and errors out.

mod answer;
pub mod args;
mod error;
mod inline;
mod reply;
mod request;

pub use answer::{Answer, Unread};
pub use args::{Args, is};
pub use error::{Error, Outcome, until_nul};
pub use inline::split_words;
pub use reply::{Pending, Protocol, Reply, write_command};
pub use request::{ProtocolError, RequestLimits, RequestParser, Words, skim_command};
