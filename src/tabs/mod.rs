//! One store for many tabs. `docs/tabs.md` describes the protocol, and why it is safe.
//!
//! Each tab has a [`Member`], which its client calls. The tab that holds the store's lock also has a
//! [`Leader`], which runs the engine. They are apart, so that a leader can be dropped at any moment and its
//! tab goes on like any other. Neither does I/O: the host carries their [`Post`]s.

mod leader;
mod member;
pub mod message;

pub use leader::Leader;
pub use member::Member;

/// Random, never 0, and exact as a JavaScript number. Leaders are named in the same way.
pub type TabId = u64;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Address {
    /// Every member and leader hears this channel.
    All,
    /// The channel between one tab's member and whoever leads.
    Tab(TabId),
}

pub struct Post {
    pub to: Address,
    pub bytes: Vec<u8>,
}

/// What a tab knows that its next leader should.
#[derive(Clone, Copy, serde::Serialize, serde::Deserialize)]
pub struct Succession {
    /// How long it may be silent before a member takes the lock, in milliseconds.
    pub timeout: u32,
    /// The last leader ended because it could not write.
    pub after_failed_write: bool,
    pub after_full_storage: bool,
    /// The tab has not been served yet, so it can still upgrade the data.
    pub is_opening: bool,
}
