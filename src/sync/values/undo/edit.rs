//! `MINIUM EDIT key edit word...`: the small changes that undo a write, where Redis has no command for them.
//!
//! The log stores these commands, so an edit must keep its name and its words.

use super::{json, lists, streams, strings};
use crate::data::Event;
use crate::rdb::payload;
use crate::server::prelude::*;
use crate::sync::values::Tail;
use crate::text::element::{Text, parse_integer};
use crate::types::value::Value;

pub(super) const MISFIT: Error = Error::new("ERR the edit does not fit the value");

pub fn minium_edit(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if !s.is_replaying() {
        return Err("ERR MINIUM EDIT only undoes the writes of a store that syncs".into());
    }
    let (key, edit, words) = (args[2], args[3], &args[4..]);
    let (keys, limits) = s.keys_and_limits();
    match edit {
        b"LENGTH" => strings::edit(keys, key, words)?,
        b"ELEMENTS" => lists::edit(keys.get_mut(key)?.ok_or(MISFIT)?, words, limits)?,
        b"VALUE" | b"CHILDREN" | b"MEMBER" => json::edit(keys, key, edit, words)?,
        b"BACK" => match (keys.get_mut::<Value>(key)?, words) {
            (Some(Value::Extension(value)), [way]) => value.go_back(way).ok_or(MISFIT)?,
            _ => return Err(MISFIT),
        },
        _ => streams::edit(keys.get_mut(key)?.ok_or(MISFIT)?, edit, words, limits)?,
    }
    s.changed(key, Event::Generic("restore"));
    // A replica may be Redis, and a tab's copy may lack this part.
    if (s.effects.feed.is_some() || s.effects.tap.is_some())
        && s.wants_effects()
        && let Some(entry) = s.keys.find(key)
    {
        let (deadline, value) = (Text::from(entry.deadline().unwrap_or(0)), payload::dump(entry.value()));
        s.propagate(&[b"RESTORE", key, &deadline, &value, b"REPLACE", b"ABSTTL"]);
    }
    out.ok();
    Ok(())
}

impl Tail {
    pub(super) fn of(words: Args) -> Self {
        let mut tail = Self::default();
        words.iter().for_each(|word| tail.push(word));
        tail
    }

    pub(super) fn write_edit(&mut self, out: &mut Vec<u8>, key: &[u8], edit: &str) {
        self.write(out, &[b"MINIUM", b"EDIT", key, edit.as_bytes()]);
    }
}

pub(super) fn text(number: usize) -> Text<'static> {
    Text::from(number as i64)
}

/// A count or a position of at most `most`.
pub(super) fn up_to(word: &[u8], most: usize) -> Outcome<usize> {
    parse_integer(word).and_then(|it| usize::try_from(it).ok()).filter(|it| *it <= most).ok_or(MISFIT)
}
