//! A leader serves only tabs of the data's version. While its own tab upgrades the data, the others wait.

use super::Leader;
use crate::tabs::TabId;
use crate::tabs::message::{Event, Join};

pub(super) struct Upgrade {
    /// Whether the leader's tab is still opening, and so can run one.
    is_possible: bool,
    /// The other tabs, while one runs.
    waiting: Option<Vec<Join>>,
}

impl Upgrade {
    pub fn new(is_possible: bool) -> Self {
        Self { is_possible, waiting: None }
    }

    pub fn forget(&mut self, tab: TabId) {
        if let Some(waiting) = &mut self.waiting {
            waiting.retain(|join| join.membership.tab != tab);
        }
    }
}

impl Leader {
    /// Comes before any tab is admitted.
    pub(super) fn begin_upgrade(&mut self) {
        let server = &mut self.engine.server;
        if server.is_upgrading() && self.upgrade.is_possible {
            self.upgrade.waiting = Some(Vec::new());
        } else if server.is_upgrading() {
            // The tab has been served at this version, so only the note is missing: it went when full storage was erased.
            server.end_upgrade();
        }
    }

    /// Returns those that can be admitted now. A tab of a newer version is left to take the lead.
    pub(super) fn screen_versions(&mut self, mut joins: Vec<Join>) -> Vec<Join> {
        if let Some(waiting) = &mut self.upgrade.waiting {
            waiting.extend(joins.extract_if(.., |join| join.membership.tab != self.tab));
            return joins;
        }
        let version = self.engine.server.stored_version();
        for join in joins.iter().filter(|join| join.version < version) {
            self.gate.send(join.membership, &Event::Outdated(version));
        }
        joins.retain(|join| join.version == version);
        joins
    }

    /// What this sends waits for the upgrade's commit.
    pub(super) fn end_upgrade_if_due(&mut self) {
        let Some(waiting) = self.upgrade.waiting.take_if(|_| !self.engine.server.is_upgrading()) else {
            return;
        };
        for follower in &self.followers {
            self.gate.send(follower.membership, &Event::Welcome);
        }
        self.admit(waiting);
    }
}
