//! Defining an index, and the list of indexes.

use super::definition::{Definition, IndexOptions};
use super::indexes::{Indexes, check_place, wait_for_parts};
use super::open_index::filter_of;
use super::records::{self, INDEX};
use crate::datatypes::json::path::needs_filters;
use crate::parts::Parts;
use crate::server::prelude::*;

/// The command has an index's name and then FT.CREATE's arguments. It replaces any index of that name that differs.
pub fn define(s: &mut Server, args: Args, is_collection: bool, out: &mut Reply) -> Outcome {
    check_place(s)?;
    if s.keys.selected != 0 {
        return Err("Cannot create index on db != 0".into());
    }
    if args[2..].iter().any(|word| needs_filters(word)) && wait_for_parts(s, Parts::JSON_EXTRAS, args)? {
        return Ok(());
    }
    let definition = Definition::parse(&args[2..], is_collection)?;
    if wait_for_parts(s, definition.parts(), args)? {
        return Ok(());
    }
    filter_of(&definition)?;
    let (name, record) = (records::name_of(INDEX, args[1]), records::encode(&definition, &args[2..]));
    let is_new = s.catalog.get(&name) != Some(&record);
    if is_new {
        s.catalog.ensure_room(1, name.len() + record.len())?;
        s.write_catalog(&name, Some(&record));
    }
    if !s.keys.replaying
        && let Some(open) = Indexes::of(s).open(s, args[1], args)?
        && is_new
        && definition.options.contains(IndexOptions::SKIP_INITIAL_SCAN)
    {
        open.borrow_mut().scan = None;
    }
    out.ok();
    Ok(())
}

pub fn minium_index(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    define(s, args, true, out)
}

#[expect(non_snake_case, reason = "handlers are named after their commands")]
pub fn ft__list(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.set(s.catalog.under(&[INDEX]).count());
    s.catalog.under(&[INDEX]).for_each(|(name, _)| out.status_bytes(name));
    Ok(())
}
