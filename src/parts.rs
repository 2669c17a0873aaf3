//! Which parts of the engine have arrived in this instance, and which the host should fetch. `parts.toml` lists them.
//!
//! Nothing in the core names a part's code. A part registers its handlers, types and constructors when it arrives, so
//! whatever would use one asks here first, and waits.

use std::cell::{Cell, RefCell};
use std::thread::LocalKey;

use crate::resp::Error;

include!(concat!(env!("OUT_DIR"), "/parts.rs"));

thread_local! {
    static LOADED: Cell<Parts> = const { Cell::new(Parts::empty()) };
    /// Those that the host can fetch.
    static OFFERED: Cell<Parts> = const { Cell::new(Parts::empty()) };
    static WANTED: Cell<Parts> = const { Cell::new(Parts::empty()) };
    /// A fetch that has just failed, with its cause.
    static FAILED: RefCell<(Parts, String)> = const { RefCell::new((Parts::empty(), String::new())) };
}

impl Parts {
    /// Those of them that have not arrived.
    #[inline]
    pub fn missing(self) -> Self {
        self.difference(LOADED.get())
    }

    /// The name of the last, which is the one that needs the others.
    pub fn name(self) -> &'static str {
        self.bits().checked_ilog2().map_or("core", |bit| NAMES[bit as usize])
    }

    /// The names of all that have arrived.
    pub fn loaded_names() -> impl Iterator<Item = &'static str> {
        let loaded = LOADED.get().bits();
        NAMES.iter().enumerate().filter(move |(bit, _)| loaded >> bit & 1 == 1).map(|(_, name)| *name)
    }

    /// Whether they have arrived, or can be fetched.
    pub fn exist(self) -> bool {
        OFFERED.get().contains(self.missing())
    }

    /// For missing parts, the reason why a command cannot wait for them, if there is one.
    pub fn refusal(self) -> Option<Error> {
        if !self.exist() {
            let name = self.difference(OFFERED.get()).name();
            return Some(Error::quoting("ERR this build has no ", name.as_bytes(), LITE_ADVICE));
        }
        // The client makes a `LoadError` of it.
        self.failure().map(|cause| Error::join(&[b"MINIUM-LOAD ", cause.as_bytes()]))
    }

    /// For code that runs again when they have settled. Returns whether it has to wait, and then has asked for them.
    pub fn are_awaited(self) -> bool {
        let missing = self.missing();
        let must_wait = !missing.is_empty() && missing.refusal().is_none();
        if must_wait {
            missing.request();
        }
        must_wait
    }

    /// Why one of them could not be fetched just now.
    pub fn failure(self) -> Option<String> {
        FAILED.with_borrow(|(failed, cause)| failed.intersects(self).then(|| cause.clone()))
    }

    /// Has the host fetch them. It then tells the machine, whether they came or not.
    pub fn request(self) {
        WANTED.set(WANTED.get() | self);
    }

    pub fn mark_loaded(self) {
        LOADED.set(LOADED.get() | self);
    }

    pub fn offer(self) {
        OFFERED.set(self);
    }

    /// Until [`forget_failure`], the commands that need them are refused.
    pub fn mark_failed(self, cause: String) {
        FAILED.set((self.missing(), cause));
    }
}

const LITE_ADVICE: &str = ": it is in 'minium', not 'minium/lite'";

#[inline]
pub fn any_wanted() -> bool {
    !WANTED.get().is_empty()
}

/// From now on, a command that needs a part which has failed has it fetched again.
pub fn forget_failure() {
    FAILED.take();
}

pub fn take_wanted() -> Parts {
    WANTED.replace(Parts::empty()).missing()
}

/// Stores a pointer to a part's function. LLVM would see that it can be no other, and have the core call it directly.
pub fn register_in<F: Copy>(slot: &'static LocalKey<Cell<Option<F>>>, function: F) {
    slot.set(Some(std::hint::black_box(function)));
}
