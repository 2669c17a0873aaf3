//! What the commands of the part `json` leave to `json-extras`, and the test of whether a call needs that.

use std::cell::Cell;

use super::options;
use super::set::Mode;
use crate::datatypes::json::parse::Rounding;
use crate::datatypes::json::path::{filter, needs_filters};
use crate::datatypes::json::value::View;
use crate::datatypes::prelude::*;
use crate::parts;
use crate::table::{Command, Flags, Traits};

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

/// For a command of the part `json`. Any later word of a read may be a path, and a write has a key, a path and a value
/// in turn.
#[inline(never)]
pub fn needs_extras(command: &Command, args: Args) -> bool {
    let step = if command.flags.contains(Flags::WRITE) { 3 } else { 1 };
    (command.has(Traits::RARE_OPTIONS) && args.len() > usize::from(command.arity.unsigned_abs()) + 1)
        || (2..args.len()).any(|at| (at - 2) % step == 0 && needs_filters(args[at]))
}
