//! What the commands of the part `json` leave to `json-extras`, and the test of whether a call needs that.

use std::cell::Cell;

use super::options;
use super::set::Mode;
use crate::datatypes::json::parse::Rounding;
use crate::datatypes::json::path::{filter, needs_filters};
use crate::datatypes::json::value::View;
use crate::datatypes::prelude::*;
use crate::parts;
use crate::table::{Command, Traits};

pub(super) struct Extras {
    pub get: fn(Outcome<Option<View>>, Args, &mut Reply) -> Outcome,
    pub set_options: fn(Args) -> Outcome<(Mode, Option<Rounding>)>,
}

thread_local! {
    static EXTRAS: Cell<Option<&'static Extras>> = const { Cell::new(None) };
}

pub fn register_extras() {
    parts::register_in(&EXTRAS, &Extras { get: options::get, set_options: options::of_set });
    filter::register();
}

pub(super) fn registered() -> Outcome<&'static Extras> {
    EXTRAS.get().ok_or("ERR the command needs the part json-extras".into())
}

/// For a command of the part `json`. Its first path is the third word, and JSON.MSET has one in each further three.
#[inline(never)]
pub fn needs_extras(command: &Command, args: Args) -> bool {
    (command.has(Traits::RARE_OPTIONS) && args.len() > usize::from(command.arity.unsigned_abs()) + 1)
        || args.chunks_exact(3).any(|words| needs_filters(words[2]))
}
