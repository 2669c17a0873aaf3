//! Where the code that writes a value puts it: all of it at once, or as steps that are taken later.
//!
//! The same code serves both. It writes a few bytes itself, and hands over each long run of elements. A
//! run is an iterator that owns a frozen copy, where the value can give one cheaply. Strings and hash tables
//! cannot, so they are frozen in place and `rdb::SlicedValue` reads them there.

use std::collections::VecDeque;

use super::frozen_string::FrozenString;

/// Writes one element, and returns whether there was one.
type Run = Box<dyn FnMut(&mut Vec<u8>) -> bool>;

pub enum Step {
    Bytes(Vec<u8>),
    Run(Run),
    InPlace(InPlace),
}

/// What is read from the value itself.
pub enum InPlace {
    String(FrozenString),
    Members,
    Fields,
    /// With the deadline that the others are counted from.
    ExpiringFields(i64),
}

pub struct Output<'a> {
    pub bytes: &'a mut Vec<u8>,
    /// `None` if everything is written at once.
    pub steps: Option<&'a mut VecDeque<Step>>,
}

impl<'a> Output<'a> {
    pub fn whole(bytes: &'a mut Vec<u8>) -> Self {
        Self { bytes, steps: None }
    }

    pub fn each<T>(
        &mut self,
        mut elements: impl Iterator<Item = T> + 'static,
        write: impl Fn(&mut Vec<u8>, T) + 'static,
    ) {
        self.run(Box::new(move |bytes| elements.next().map(|element| write(bytes, element)).is_some()));
    }

    fn run(&mut self, mut run: Run) {
        match &mut self.steps {
            Some(steps) => steps.extend([Step::Bytes(std::mem::take(self.bytes)), Step::Run(run)]),
            None => while run(self.bytes) {},
        }
    }

    /// For the last part of a value. If this returns `false`, the caller must write that part now.
    #[inline]
    pub fn defer(&mut self, part: impl FnOnce() -> InPlace) -> bool {
        let Some(steps) = &mut self.steps else { return false };
        steps.extend([Step::Bytes(std::mem::take(self.bytes)), Step::InPlace(part())]);
        true
    }
}
