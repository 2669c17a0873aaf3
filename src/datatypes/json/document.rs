//! The value of a JSON key, and how it is stored.

use super::cbor::{self, Encoder};
use super::parse::parse;
use super::value::{Discarded, Node, View};
use crate::rdb::module::{self, Field, ModuleLoader, ModuleName};
use crate::rdb::{RdbError, ValueType};
use crate::types::extension::Extension;
use crate::types::limits::Limits;
use crate::types::output::Output;
use crate::types::value::{Pieces, Value};

pub const NAME: ModuleName = ModuleName::new(b"ReJSON-RL");
pub static TYPE: ValueType = ValueType::of_module::<Loader>();

const AS_TEXT: u16 = 3;
const AS_CBOR: u16 = 4;
const MALFORMED: RdbError = RdbError::Damaged("a JSON document that is malformed or too large");

#[derive(Clone, Default)]
pub struct Document(pub(super) Node);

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
    let (mut len, mut freeing) = (0, pieces_of(frozen));
    std::iter::from_fn(move || {
        let mut piece = Vec::new();
        match measuring.as_mut().map(|encoder| encoder.step(&mut piece)) {
            Some(true) => len += std::mem::take(&mut piece).len(),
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

struct Loader {
    version: u16,
    root: Option<Node>,
}

impl ModuleLoader for Loader {
    const NAME: ModuleName = NAME;

    fn new(version: u16) -> Result<Self, RdbError> {
        match version {
            AS_TEXT | AS_CBOR => Ok(Self { version, root: None }),
            _ => Err(RdbError::Damaged("a JSON document in an unknown encoding")),
        }
    }

    fn add(&mut self, field: Field, _: &Limits) -> Result<(), RdbError> {
        let (Field::String(bytes), None) = (field, &self.root) else { return Err(MALFORMED) };
        let root = match self.version {
            AS_CBOR => cbor::decode(&bytes),
            _ => str::from_utf8(&bytes).ok().and_then(|text| parse(text, None).ok()),
        };
        self.root = Some(root.ok_or(MALFORMED)?);
        Ok(())
    }

    fn finish(self) -> Result<Value, RdbError> {
        self.abandon().ok_or(MALFORMED)
    }

    fn abandon(self) -> Option<Value> {
        self.root.map(|root| Document(root).into())
    }
}
