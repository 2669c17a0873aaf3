//! Functions by name, without regard to case.

use std::rc::Rc;

use smallvec::SmallVec;

use super::Script;
use crate::types::table::{Keyed, Table};

struct Named {
    lowercase: Box<[u8]>,
    function: Rc<Script>,
}

impl Keyed for Box<Named> {
    fn key(&self) -> &[u8] {
        &self.lowercase
    }
}

#[derive(Default)]
pub struct Functions(Table<Box<Named>>);

fn lowercase(name: &[u8]) -> SmallVec<[u8; 64]> {
    name.iter().map(u8::to_ascii_lowercase).collect()
}

impl Functions {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn get(&self, name: &[u8]) -> Option<&Rc<Script>> {
        self.0.get(&lowercase(name)).map(|named| &named.function)
    }

    /// Its name must be free.
    pub fn add(&mut self, function: &Rc<Script>) {
        let lowercase = function.name.to_ascii_lowercase().into();
        self.0.insert(Box::new(Named { lowercase, function: function.clone() }));
    }

    pub fn remove(&mut self, name: &[u8]) {
        self.0.remove(&lowercase(name));
    }
}
