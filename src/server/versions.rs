//! The version of an app's data, and the upgrade from one to the next.
//!
//! A store that is opened with a higher version than it has stored starts in an *upgrade*. Until that ends, storage
//! gets nothing and replies do not wait for it. The end makes one commit of all the writes and the new version. So an
//! upgrade that fails needs no undoing: its engine is dropped.

use super::Server;

pub(super) const VERSION_NOTE: &[u8] = b"version";
/// An upgrade that writes more than this is stored as a snapshot, so that its writes are not in memory twice.
const MAX_LOGGED: usize = 4 << 20;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Upgrade {
    #[default]
    None,
    Running,
    /// It has ended, and is the first commit. If that is refused, the store cannot go on.
    Ended,
}

impl Server {
    pub fn stored_version(&self) -> u32 {
        self.notes.record(VERSION_NOTE).unwrap_or(0)
    }

    /// The stored version, if the host expects an older one.
    pub fn newer_version(&self) -> Option<u32> {
        Some(self.stored_version()).filter(|stored| self.host.version.is_some_and(|own| own < *stored))
    }

    #[inline]
    pub fn is_upgrading(&self) -> bool {
        self.saving.upgrade == Upgrade::Running
    }

    pub(super) fn begin_upgrade_if_due(&mut self) {
        if self.host.version.is_some_and(|own| own > self.stored_version()) {
            self.saving.upgrade = Upgrade::Running;
        }
    }

    pub(super) fn bound_upgrade(&mut self) {
        if self.is_upgrading() && self.effects.pending_len() > MAX_LOGGED {
            self.effects.take();
            self.saving.void_log();
        }
    }

    pub fn end_upgrade(&mut self) {
        self.bound_upgrade();
        self.saving.upgrade = Upgrade::Ended;
        self.write_vital_record(VERSION_NOTE, &self.host.version.unwrap_or(0));
    }
}
