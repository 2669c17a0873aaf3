//! What the server knows of the files that connections are importing.

use std::any::Any;
use std::cell::RefCell;
use std::rc::Rc;

use super::{Handle, Server};

/// What all of a store's imports share.
#[derive(Default)]
pub struct Imports {
    /// Memory that is not the store's data yet, or any more. Nothing is evicted for it.
    pub set_aside: i64,
}

/// One connection's import.
pub enum Import {
    Reading(Box<dyn ImportFile>),
    Applying(Rc<RefCell<ImportReport>>),
}

/// What has been read of a file.
pub trait ImportFile: Any {
    /// Frees it in slices.
    fn discard(self: Box<Self>, s: &mut Server);
}

#[derive(Clone, Default)]
pub struct ImportReport {
    pub keys: usize,
    pub commands: usize,
    /// Keys and commands still to be applied, and one more until the import has ended.
    pub left: usize,
    /// Why nothing has changed.
    pub failure: Option<String>,
}

impl Server {
    /// For a connection that ends. A file that is being applied goes on to its end.
    pub(super) fn drop_import(&mut self, handle: Handle) {
        if let Some(Import::Reading(file)) = self.clients[handle].import.take() {
            file.discard(self);
        }
    }
}
