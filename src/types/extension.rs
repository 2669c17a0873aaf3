//! The seam for every type beyond the five basic ones.
//!
//! Only a type's own folder names it and makes its values. Everything else reaches them through [`Extension`], so a
//! build that has no such value needs none of that code.

use std::any::Any;

use super::output::Output;
use super::value::{Kind, Pieces, Value};
use crate::resp::{Error, Outcome};

pub trait Extension: Any {
    /// What TYPE replies.
    fn type_name(&self) -> &'static str;

    /// What OBJECT ENCODING replies.
    fn encoding(&self) -> &'static str {
        "raw"
    }

    /// Whether going through all of it may take more than some microseconds. A snapshot writes such a value in slices.
    fn is_large(&self) -> bool;

    /// The bytes that it has allocated, without its own size. A large value is judged by `samples` of its elements.
    fn memory(&self, samples: usize) -> usize;

    /// A copy, which may share memory with this one until either changes.
    fn share(&self) -> Box<dyn Extension>;

    /// Copies what it shares. COPY and the packing of memory need a value that lies in new blocks.
    fn unshare(&mut self) {}

    /// Whether COPY takes it. Not all of Redis's modules allow that.
    fn allows_copy(&self) -> bool {
        true
    }

    /// A small value of this type, to stand in for one that has been taken from its entry.
    fn empty(&self) -> Box<dyn Extension>;

    /// The steps of freeing it, or `None` if it has freed itself at once.
    fn into_pieces(self: Box<Self>) -> Option<Pieces> {
        None
    }

    /// Writes it in RDB's format, and returns the type code. This freezes a large value: it gives its long runs to
    /// [`Output::each`] as cheap copies, which are written later while the value goes on changing.
    fn write(&self, out: &mut Output) -> u8;

    /// For a store that syncs: what [`Extension::go_back`] needs to turn this value into an earlier copy of itself. It is
    /// empty if the two are equal. With `None`, the whole copy is saved.
    fn write_way_back(&self, _old: &dyn Extension) -> Option<Vec<u8>> {
        None
    }

    /// `None` if the way does not fit this value.
    fn go_back(&mut self, _way: &[u8]) -> Option<()> {
        None
    }

    /// The keys that it names. A write to it may change those that name its own key in turn.
    fn linked_keys(&self) -> Vec<&[u8]> {
        Vec::new()
    }

    /// One of its [`Extension::linked_keys`] has been renamed. Returns the command and the word with which
    /// `command key word from to` repeats this.
    fn follow_rename(&mut self, _from: &[u8], _to: &[u8]) -> [&'static [u8]; 2] {
        [b""; 2]
    }

    /// Whether it has [`Extension::write_part`]. Otherwise a slot's move takes it whole, however large it is.
    fn moves_in_parts(&self) -> bool {
        false
    }

    /// Gives the part that starts at `cursor`, which is [`FIRST_CURSOR`] or one that it has returned.
    fn write_part(&self, _cursor: &[u8], _part: &mut dyn PartWriter) -> Outcome<PartEnd> {
        Err(Error::SYNTAX)
    }
}

pub const FIRST_CURSOR: &[u8] = b"0";

/// A part's kind, which no other type may use, and the cursor of the next part if there is one.
pub type PartEnd = (&'static str, Option<Vec<u8>>);

/// Takes the words of one part of a value that moves to another shard.
pub trait PartWriter {
    fn push(&mut self, word: &[u8]);

    /// Whether the part should end.
    fn is_full(&self) -> bool;
}

impl Clone for Box<dyn Extension> {
    fn clone(&self) -> Self {
        self.share()
    }
}

impl<T: Extension> From<T> for Value {
    fn from(inner: T) -> Self {
        Self::Extension(Box::new(inner))
    }
}

impl<T: Extension> Kind for T {
    #[inline]
    fn of(value: &Value) -> Option<&Self> {
        let Value::Extension(inner) = value else { return None };
        (&**inner as &dyn Any).downcast_ref()
    }

    #[inline]
    fn of_mut(value: &mut Value) -> Option<&mut Self> {
        let Value::Extension(inner) = value else { return None };
        (&mut **inner as &mut dyn Any).downcast_mut()
    }
}
