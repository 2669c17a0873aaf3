//! FT.SEARCH and its query language, and the commands that manage indexes. This is the part `query`.

mod administration;
mod content;
mod explain;
mod fields;
pub mod highlight;
mod info;
mod lexer;
pub mod matches;
pub mod nearest;
pub mod options;
pub mod parser;
pub mod patterns;
mod request;
pub mod search;
mod text;
pub mod values;

pub use administration::*;
pub use explain::*;
pub use info::*;
pub use search::ft_search;

use crate::resp::{Args, Error, Outcome};
use crate::table::{self, Command};

pub fn register() {
    super::open_index::register_filters(values::new_filter);
}

/// Gives the command. Redis's search commands count their words themselves, and name themselves in upper case.
pub fn require_words(args: Args, count: usize) -> Outcome<&'static Command> {
    let command = table::find(args[0]).ok_or(Error::SYNTAX)?;
    if args.len() < count { Err(Error::arity(&command.name.to_ascii_uppercase())) } else { Ok(command) }
}
