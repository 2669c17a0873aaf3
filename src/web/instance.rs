//! The one machine of a wasm instance, and the two reused buffers through which bytes cross to JavaScript.

use std::cell::{Cell, RefCell};

use js_sys::Array;
use wasm_bindgen::prelude::*;

use crate::engine::{Engine, Machine};
use crate::persist::{FORMAT_VERSION, StoreError};
use crate::server::STORAGE_FULL;
use crate::tabs::{Leader, Member};

const REQUEST_BUFFER: usize = 64 * 1024;
/// A request buffer that grew past this gives its memory back.
const MAX_IDLE_REQUEST_BUFFER: usize = 8 << 20;

#[expect(clippy::large_enum_variant, reason = "there is only one, and calls should not chase a pointer")]
pub enum Role {
    Engine(Engine),
    Member(Box<Member>),
    Leader(Box<Leader>),
}

pub struct Instance {
    pub role: Role,
    pub request: Vec<u8>,
    /// What a leader has for another tab or a link, while the host reads it.
    pub post: Vec<u8>,
}

thread_local! {
    static INSTANCE: RefCell<Option<Instance>> = const { RefCell::new(None) };
    /// The address and length of the request buffer, and then of the output.
    static MAILBOX: [Cell<usize>; 4] = const { [const { Cell::new(0) }; 4] };
}

fn show(slot: usize, address: *const u8, len: usize) {
    MAILBOX.with(|mailbox| {
        mailbox[slot].set(address.expose_provenance());
        mailbox[slot + 1].set(len);
    });
}

#[inline]
pub fn show_output(output: &[u8]) {
    show(2, output.as_ptr(), output.len());
}

pub fn start(role: Role) {
    let mut instance = Instance { role, request: Vec::new(), post: Vec::new() };
    instance.resize_request(REQUEST_BUFFER);
    INSTANCE.set(Some(instance));
}

#[inline]
pub fn with<R>(action: impl FnOnce(&mut Instance) -> R) -> R {
    INSTANCE.with(|instance| {
        let mut instance = instance.try_borrow_mut().unwrap_or_else(|_| report_interruption());
        action(instance.as_mut().expect("init comes first"))
    })
}

/// A browser may stop a script at any point, as Firefox does in a tab that is closing. The host knows it by its name.
#[cold]
fn report_interruption() -> ! {
    let error = js_sys::Error::new("the runtime stopped it in the middle of a call");
    error.set_name("InterruptedError");
    wasm_bindgen::throw_val(error.into())
}

impl Role {
    pub fn machine(&mut self) -> &mut dyn Machine {
        match self {
            Self::Engine(engine) => engine,
            Self::Member(member) => &mut **member,
            Self::Leader(leader) => &mut **leader,
        }
    }

    #[inline]
    pub fn engine(&mut self) -> &mut Engine {
        if let Self::Engine(engine) = self { engine } else { unreachable!("not an engine") }
    }

    pub fn member(&mut self) -> &mut Member {
        if let Self::Member(member) = self { member } else { unreachable!("not a member") }
    }

    pub fn leader(&mut self) -> &mut Leader {
        if let Self::Leader(leader) = self { leader } else { unreachable!("not a leader") }
    }
}

impl Instance {
    fn resize_request(&mut self, len: usize) -> bool {
        let fits = self.request.try_reserve_exact(len.saturating_sub(self.request.len())).is_ok();
        if fits {
            self.request.resize(len, 0);
            self.request.shrink_to_fit();
            show(0, self.request.as_mut_ptr(), len);
        }
        fits
    }

    #[inline]
    pub fn end_request(&mut self) {
        if self.request.len() > REQUEST_BUFFER {
            self.end_large_request();
        }
    }

    #[inline(never)]
    fn end_large_request(&mut self) {
        let len = self.request.len();
        let is_missed = match &self.role {
            Role::Engine(engine) => engine.server.cannot_spare(len),
            Role::Leader(leader) => leader.server().cannot_spare(len),
            Role::Member(_) => false,
        };
        if is_missed || len > MAX_IDLE_REQUEST_BUFFER {
            self.resize_request(REQUEST_BUFFER);
        }
    }
}

#[wasm_bindgen]
pub fn mailbox() -> usize {
    MAILBOX.with(|mailbox| mailbox.as_ptr().expose_provenance())
}

/// Grows the request buffer, keeping its contents.
#[wasm_bindgen]
pub fn reserve(capacity: usize) -> bool {
    with(|it| capacity <= it.request.len() || it.resize_request(capacity))
}

/// Reads an array of `[name, value]`.
pub fn named_values<T>(pairs: &Array, read: fn(JsValue) -> T) -> Vec<(String, T)> {
    let pairs = pairs.iter().map(JsCast::unchecked_into::<Array>);
    pairs.map(|pair| (pair.get(0).as_string().unwrap_or_default(), read(pair.get(1)))).collect()
}

/// The host knows it by its name.
pub fn store_error(error: StoreError) -> JsValue {
    let (name, message) = match error {
        StoreError::Corrupt(cause) => {
            ("StoreCorruptError", format!("the stored data cannot be read: {cause}"))
        }
        StoreError::NewerFormat(version) => (
            "StoreVersionError",
            format!(
                "the store has format {version}, and this Minium reads up to {FORMAT_VERSION}: upgrade it"
            ),
        ),
        StoreError::NewerData(version) => (
            "StoreVersionError",
            format!("the data has version {version}, which is newer than the option \"version\""),
        ),
        StoreError::UpgradeInterrupted => {
            ("StoreLockedError", "another tab took the store during its upgrade".into())
        }
        StoreError::OtherProtocol => (
            "StoreVersionError",
            "another tab has the store open with a different version of Minium: reload both".into(),
        ),
        StoreError::MissingPart(name) => ("StoreVersionError", format!("this build has no {name}")),
        StoreError::Load(cause) => ("LoadError", cause),
        StoreError::Full => ("StorageFullError", STORAGE_FULL.into()),
        StoreError::Deleted => ("StoreDeletedError", "the store has been deleted".into()),
    };
    let error = js_sys::Error::new(&message);
    error.set_name(name);
    error.into()
}
