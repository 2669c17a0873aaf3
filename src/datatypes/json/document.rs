//! The value of a JSON key, and how it is written to storage.

use super::cbor::{self, Encoder};
use super::value::{Discarded, Node, View};
use crate::rdb::module::{self, Field, ModuleName};
use crate::types::extension::Extension;
use crate::types::output::Output;
use crate::types::value::Pieces;

pub const NAME: ModuleName = ModuleName::new(b"ReJSON-RL");

/// The versions of the stored encoding.
pub(super) const AS_TEXT: u16 = 3;
pub(super) const AS_CBOR: u16 = 4;

/// A snapshot counts a step that writes nothing as little work, so measuring takes one for each so many bytes.
const BYTES_PER_STEP: usize = 32;

#[derive(Clone, Default)]
pub struct Document(pub(crate) Node);

impl Document {
    pub fn root(&self) -> View<'_> {
        self.0.view()
    }
}

impl Extension for Document {
    fn type_name(&self) -> &'static str {
        "ReJSON-RL"
    }

    fn is_large(&self) -> bool {
        matches!(self.0, Node::Tree(_))
    }

    fn memory(&self, samples: usize) -> usize {
        self.0.memory(samples)
    }

    fn share(&self) -> Box<dyn Extension> {
        Box::new(self.clone())
    }

    fn unshare(&mut self) {
        self.0.unshare();
    }

    fn empty(&self) -> Box<dyn Extension> {
        Box::<Self>::default()
    }

    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        pieces_of(self.0)
    }

    fn write(&self, out: &mut Output) -> u8 {
        module::write(out, NAME, AS_CBOR, |out| {
            if self.is_large() && out.steps.is_some() {
                return out.each(field_in_pieces(self.0.clone()), |out, piece| out.extend_from_slice(&piece));
            }
            let mut bytes = Vec::with_capacity(self.0.size());
            cbor::encode(&mut bytes, self.root());
            Field::String(bytes.into()).write(out.bytes);
        })
    }
}

fn pieces_of(node: Node) -> Option<Pieces> {
    let mut discarded = Discarded::default();
    discarded.add(node);
    discarded.into_pieces()
}

/// The string's length comes first, so the document is walked twice. Last, what only the frozen copy holds is freed.
fn field_in_pieces(frozen: Node) -> impl Iterator<Item = Vec<u8>> {
    let (mut measuring, mut writing) = (Some(Encoder::new(frozen.clone())), Encoder::new(frozen.clone()));
    let (mut len, mut idle, mut freeing) = (0, 0, pieces_of(frozen));
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        if idle > 0 {
            idle -= 1;
            return Some(piece);
        }
        match measuring.as_mut().map(|encoder| encoder.step(&mut piece)) {
            Some(true) => {
                let measured = std::mem::take(&mut piece).len();
                (len, idle) = (len + measured, measured / BYTES_PER_STEP);
            }
            Some(false) => {
                measuring = None;
                module::start_string(&mut piece, len);
            }
            None if writing.step(&mut piece) => {}
            None => freeing.as_mut()?.next()?,
        }
        Some(piece)
    })
}
