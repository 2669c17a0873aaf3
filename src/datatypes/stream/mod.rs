//! Streams: the value, its commands, its RDB codec and its parts in a slot's move.

mod codec;
mod commands;
mod parts;
pub mod value;

pub use commands::*;
use value::{Group, Stream};

use crate::rdb::{Format, ValueType};
use crate::resp::Outcome;
use crate::types::extension::{Extension, PartEnd, PartWriter};
use crate::types::output::Output;
use crate::types::value::Pieces;

pub static TYPE: ValueType =
    ValueType { format: Format::Stream, start: codec::start, commands_of_part: Some(parts::commands) };

impl Extension for Stream {
    fn type_name(&self) -> &'static str {
        "stream"
    }

    fn encoding(&self) -> &'static str {
        "stream"
    }

    fn is_large(&self) -> bool {
        true
    }

    fn memory(&self, samples: usize) -> usize {
        let of_group =
            |group: &Group| group.consumers.memory(samples, &|_| 0) + group.pending.memory(samples);
        self.entries.memory(samples)
            + self.groups.memory(samples, &of_group)
            + self.idempotency.memory(samples)
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        self.entries.unshare();
        self.groups.values_mut().for_each(|group| group.pending.unshare());
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        let pending = self.groups.into_items().flat_map(|group| group.pending.into_pieces());
        Some(Pieces::of(self.entries.into_pieces().chain(pending)))
    }

    fn write(&self, out: &mut Output) -> u8 {
        codec::write_stream(out, self)
    }

    fn moves_in_parts(&self) -> bool {
        true
    }

    fn write_part(&self, cursor: &[u8], part: &mut dyn PartWriter) -> Outcome<PartEnd> {
        parts::write(self, cursor, part)
    }
}
