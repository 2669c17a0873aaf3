//! One large value as it was at one moment, written a little at a time while it goes on changing.

use std::collections::VecDeque;
use std::ops::Range;

use super::expiring_hash::write_expiring_field;
use super::file::Style;
use super::primitives::write_bytes;
use crate::text::element::Element;
use crate::types::expiring_hash::Field;
use crate::types::output::{InPlace, Output, Step};
use crate::types::value::{Pieces, Value, ValueRef};

pub struct SlicedValue {
    pub code: u8,
    steps: VecDeque<Step>,
}

impl SlicedValue {
    /// It must be written to its end, or abandoned, before another starts on the same value.
    pub fn new(value: &mut Value, style: Style) -> Self {
        let (mut bytes, mut steps) = (Vec::new(), VecDeque::new());
        let code =
            style.write(&mut Output { bytes: &mut bytes, steps: Some(&mut steps) }, ValueRef::Object(value));
        match (steps.back(), value) {
            (Some(Step::InPlace(InPlace::Members)), Value::Set(set)) => set.unpack().freeze(),
            (Some(Step::InPlace(InPlace::Fields)), Value::Hash(hash)) => hash.unpack().freeze(),
            (Some(Step::InPlace(_)), Value::Hash(hash)) => hash.make_expiring().freeze(),
            _ => steps.extend((!bytes.is_empty()).then_some(Step::Bytes(bytes))),
        }
        Self { code, steps }
    }

    /// Call before the bytes of a string at `edited` change. Collections look after themselves.
    pub fn before_editing(&mut self, string: &[u8], edited: Range<usize>) {
        if let Some(Step::InPlace(InPlace::String(frozen))) = self.steps.back_mut() {
            frozen.save(string, edited);
        }
    }

    /// Ends it early, and returns the steps of freeing what it has kept. `None` if it has been written.
    pub fn abandon(&mut self, value: Option<&mut Value>) -> Option<Pieces> {
        self.steps.front()?;
        match (self.steps.pop_back_if(|step| matches!(step, Step::InPlace(_))), value) {
            (Some(Step::InPlace(InPlace::Members)), Some(Value::Set(set))) => set.unpack().thaw(),
            (Some(Step::InPlace(part)), Some(Value::Hash(hash))) => {
                hash.unpack().thaw();
                if let InPlace::ExpiringFields(_) = part {
                    return Some(hash.make_expiring().thaw());
                }
            }
            _ => {}
        }
        let (mut rest, mut unwanted) =
            (Self { code: self.code, steps: std::mem::take(&mut self.steps) }, Vec::new());
        Some(Pieces::of(std::iter::from_fn(move || {
            unwanted.clear();
            rest.step(None, &mut unwanted).then_some(())
        })))
    }

    /// Writes about one element. `value` is the one that it began with, changed only in place. Returns `false` once all is written.
    pub fn step(&mut self, value: Option<&mut Value>, out: &mut Vec<u8>) -> bool {
        let goes_on = match (self.steps.front_mut(), value) {
            (None, _) => return false,
            (Some(Step::Bytes(bytes)), _) => {
                out.extend_from_slice(bytes);
                false
            }
            (Some(Step::Run(run)), _) => run(out),
            (Some(Step::InPlace(InPlace::String(frozen))), Some(Value::String(string))) => {
                frozen.read(string, out)
            }
            (Some(Step::InPlace(InPlace::Members)), Some(Value::Set(set))) => {
                set.unpack().next_frozen().map(|member| write_bytes(out, member.key())).is_some()
            }
            (Some(Step::InPlace(InPlace::Fields)), Some(Value::Hash(hash))) => {
                let field = hash.unpack().next_frozen();
                field.map(|it| [it.key(), it.tail()].map(|bytes| write_bytes(out, bytes))).is_some()
            }
            (Some(&mut Step::InPlace(InPlace::ExpiringFields(soonest))), Some(Value::Hash(hash))) => {
                let hash = hash.make_expiring();
                if let Some((blob, deadline)) = hash.next_frozen() {
                    let [name, value] = [blob.key(), blob.tail()].map(Element::Bytes);
                    write_expiring_field(out, Field { name, value, deadline }, soonest);
                } else {
                    let mut leftovers = hash.thaw();
                    self.steps[0] = Step::Run(Box::new(move |_| leftovers.next().is_some()));
                }
                true
            }
            (Some(Step::InPlace(_)), _) => unreachable!("a frozen value keeps its type"),
        };
        if !goes_on {
            self.steps.pop_front();
        }
        true
    }
}
