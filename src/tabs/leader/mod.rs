//! The engine of a shared store, and the members that it serves.

mod follower;
mod gate;
mod links;
mod receipts;
mod remotes;
mod session;
mod tail;
mod term;
mod upgrade;

use std::collections::VecDeque;

use follower::Follower;
use gate::Gate;
use remotes::Remotes;
use term::Term;
use upgrade::Upgrade;

use super::message::{self, Announcement, Batch, Event, Join, Membership, Message, Request as MemberRequest};
use super::{Address, Post, Succession, TabId};
use crate::engine::{Engine, Machine, Phase};
use crate::persist::{FORMAT_VERSION, Request, Response, StorageMode, StoreError};
use crate::server::{Mode, Server, StorageState};
use crate::types::hashing;

/// How long the tabs that had the store open get to bring their subscriptions before any command runs.
const GATHERING_MS: i64 = 200;
/// A timeout that grew halves again for each such time that the leader lasts.
const TIMEOUT_HALF_LIFE_MS: i64 = 120_000;
/// How long a leader that is closing waits for tabs to confirm the receipts that hold flushed data.
const CONFIRMATION_MS: i64 = 1000;

enum Stage {
    /// Members that have joined wait here until the data is loaded and the others have had their time.
    Gathering {
        joins: Vec<Join>,
        until: i64,
    },
    Serving,
    /// The data could not be read. That may only be because a later leader was changing it.
    Doubting(Option<StoreError>),
}

/// What makes or ends connections, and so waits while a script is unfinished.
enum Postponed {
    Message(Vec<u8>),
    Departure(TabId),
    Shutdown,
}

pub struct Leader {
    engine: Engine,
    id: TabId,
    tab: TabId,
    timeout: u32,
    term: Term,
    stage: Stage,
    upgrade: Upgrade,
    gate: Gate,
    link_output: VecDeque<links::HeldOutput>,
    /// How many times the data had been replaced when the copies last heard.
    replacements: u64,
    /// How many flushes the members have heard of, and when they heard of the last.
    flushes: u64,
    flushed_at: i64,
    stale_receipts: receipts::Stale,
    /// Under a borrowed epoch: whether a caller has depended on storage.
    has_needed_storage: bool,
    followers: Vec<Follower>,
    remotes: Remotes,
    /// The tabs that exist, as far as it knows.
    present: Vec<TabId>,
    postponed: Vec<Postponed>,
    owes_announcement: bool,
    /// When output was last written.
    last_output: i64,
    /// When the last round ended.
    now: i64,
}

impl Leader {
    /// Nothing may have been hashed yet: all of a store's leaders share a seed, so that cursors carry over.
    pub fn new(mut server: Server, tab: TabId, succession: Succession) -> Self {
        let (id, store) = (server.random.u64(1..1 << 53), server.random.u64(..));
        server.saving.has_refused_commit = succession.after_full_storage;
        let mut engine = Engine::new(server, StorageMode::Stored);
        engine.holds_output = false;
        engine.server.saving.can_reload = false;
        engine.server.saving.can_discard = true;
        Self {
            engine,
            id,
            tab,
            timeout: succession.timeout,
            term: Term::new(store, succession.after_failed_write),
            stage: Stage::Gathering { joins: Vec::new(), until: i64::MAX },
            upgrade: Upgrade::new(succession.is_opening),
            gate: Gate::default(),
            link_output: VecDeque::new(),
            replacements: 0,
            flushes: 0,
            flushed_at: i64::MIN,
            stale_receipts: receipts::Stale::default(),
            has_needed_storage: false,
            followers: Vec::new(),
            remotes: Remotes::default(),
            present: Vec::new(),
            postponed: Vec::new(),
            owes_announcement: false,
            last_output: i64::MIN / 2,
            now: 0,
        }
    }

    pub fn server(&self) -> &Server {
        &self.engine.server
    }

    pub fn id(&self) -> TabId {
        self.id
    }

    /// By a clock that neither tests nor users set.
    fn read_clock(&mut self) -> i64 {
        self.now = (self.engine.server.keys.clock.microseconds() / 1000) as i64;
        self.now
    }

    fn timeout(&self) -> u32 {
        let halvings = (self.now - self.term.starts_at).max(0) / TIMEOUT_HALF_LIFE_MS;
        self.timeout >> halvings.min(16)
    }

    fn runs_script(&self) -> bool {
        self.engine.server.gate.is_suspended()
    }

    pub fn receive(&mut self, bytes: &[u8]) {
        match Message::decode(bytes) {
            Some((Message::Probe, _)) => self.answer_probe(),
            None if Message::is_foreign_call(bytes) => self.answer_probe(),
            _ if self.engine.server.shutting_down => {}
            Some((Message::Join(_), _)) if self.runs_script() => {
                self.postponed.push(Postponed::Message(bytes.into()));
            }
            Some((Message::Join(join), _)) if join.membership.leader == self.id => self.join(join),
            Some((Message::Up(membership), requests)) => self.serve(membership, requests),
            _ => return,
        }
        self.end_round();
    }

    /// A leader whose storage hangs keeps silent, and so is replaced.
    fn answer_probe(&mut self) {
        let now = self.read_clock();
        let hangs = self.term.busy_since().is_some_and(|since| now - since > 2 * i64::from(self.timeout));
        self.owes_announcement |= self.term.is_held() && !hangs;
    }

    fn join(&mut self, join: Join) {
        if !self.present.contains(&join.membership.tab) {
            self.present.push(join.membership.tab);
        }
        match &mut self.stage {
            Stage::Gathering { joins, .. } => {
                joins.retain(|earlier| earlier.membership.tab != join.membership.tab);
                joins.push(join);
            }
            Stage::Serving => self.admit(vec![join]),
            Stage::Doubting(_) => {}
        }
    }

    fn admit(&mut self, joins: Vec<Join>) {
        joins.iter().for_each(|join| self.dismiss(join.membership.tab));
        let joins = self.screen_versions(joins);
        let server = &mut self.engine.server;
        let mut newcomers: Vec<_> = joins.iter().map(|join| Follower::new(server, join)).collect();
        newcomers.iter().flat_map(|it| &it.sessions).for_each(|session| session.restore(server));
        for (follower, join) in newcomers.iter_mut().zip(&joins) {
            server.config.appendfsync = server.config.appendfsync.min(join.durability);
            self.gate
                .send(join.membership, if server.is_upgrading() { &Event::Upgrade } else { &Event::Welcome });
            follower.park_again(server, &mut self.gate, &join.sessions);
        }
        self.followers.append(&mut newcomers);
    }

    fn dismiss(&mut self, tab: TabId) {
        self.upgrade.forget(tab);
        if let Some(index) = self.followers.iter().position(|follower| follower.membership.tab == tab) {
            let mut follower = self.followers.swap_remove(index);
            follower.sessions.iter_mut().for_each(|session| session.disconnect(&mut self.engine.server));
            self.remotes.dismiss(&mut self.engine.server, tab);
            self.gate.send(follower.membership, &Event::Dismissed);
        }
    }

    /// The tab has closed, died or been put aside. It may come back.
    pub fn tab_gone(&mut self, tab: TabId) {
        if self.runs_script() {
            return self.postponed.push(Postponed::Departure(tab));
        }
        self.present.retain(|it| *it != tab);
        match &mut self.stage {
            Stage::Gathering { joins, .. } => {
                let left = joins.extract_if(.., |join| join.membership.tab == tab);
                left.for_each(|join| self.gate.send(join.membership, &Event::Dismissed));
            }
            _ => {
                self.dismiss(tab);
                self.trim_receipts();
            }
        }
        self.end_round();
    }

    fn trim_receipts(&mut self) {
        // Doing so writes a note, which is no reason to fail.
        if !self.term.is_borrowed && self.engine.server.saving.storage == StorageState::Ample {
            receipts::trim(&mut self.engine.server, &self.present, &self.stale_receipts);
        }
    }

    fn serve(&mut self, membership: Membership, mut requests: &[u8]) {
        while let Some(request) = message::take::<MemberRequest>(&mut requests) {
            // An earlier request of this very message may have started the script.
            if self.runs_script() && moves_connections(&request) {
                let mut bytes = Message::Up(membership).encode();
                message::append(&mut bytes, &request);
                self.postponed.push(Postponed::Message(bytes));
                continue;
            }
            let Some(follower) = self.followers.iter_mut().find(|it| it.membership == membership) else {
                return;
            };
            match request {
                MemberRequest::Remote(id, event) => {
                    self.remotes.serve(&mut self.engine, &mut self.gate, membership, id, event)
                }
                _ => follower.serve(&mut self.engine.server, &mut self.gate, &request),
            }
            self.take_output();
        }
    }

    /// Before the log takes anything: a write that ended a wait needs its receipt in the same commit.
    fn take_output(&mut self) {
        while let Some(handle) = self.engine.next_output() {
            let (output, server) = (self.engine.take_output(), &mut self.engine.server);
            if server.clients[handle].mode.contains(Mode::LINK) {
                self.hold_for_link(handle, output);
                continue;
            }
            let owner = self.followers.iter_mut().find_map(|Follower { sessions, unreceived, .. }| {
                Some((sessions.iter_mut().find(|session| session.owns(handle))?, unreceived))
            });
            if let Some((session, unreceived)) = owner {
                *unreceived += session.output(server, &mut self.gate, handle, &output);
            } else {
                self.remotes.output(&mut self.engine, &mut self.gate, handle, &output);
            }
        }
    }

    fn start_serving_if_due(&mut self) {
        let Stage::Gathering { joins, until } = &mut self.stage else { return };
        let has_joined = |tab: &TabId| joins.iter().any(|join| join.membership.tab == *tab);
        let all_came = self.present.iter().all(has_joined);
        if self.engine.phase() == Phase::Loading
            || self.now < self.term.starts_at
            || !all_came && self.now < *until
        {
            return;
        }
        let joins = std::mem::take(joins);
        self.stage = Stage::Serving;
        let server = &mut self.engine.server;
        server.take_over_settings(!all_came || joins.iter().any(|join| !join.is_new));
        // A connection keeps its id, perhaps with a tab that has yet to come back.
        server.clients.last_id = server.clients.last_id.max((self.term.epoch - 1) << 24);
        self.begin_upgrade();
        self.admit(joins);
        self.trim_receipts();
    }

    /// Whether the log may be written to, and so whether output waits for it. Where writes have failed, the
    /// removal of expired keys is no reason to try.
    fn uses_storage(&self) -> bool {
        let server = &self.engine.server;
        !self.term.is_borrowed
            || self.has_needed_storage
            || server.changes > 0
            || server.awaits_room()
            || server.effects.has_notes()
            || server.saving.requested
    }

    /// How many commits must have finished before output that is written now may be seen.
    fn barrier(&self) -> u64 {
        if self.uses_storage() { self.engine.persistence.barrier(&self.engine.server) } else { 0 }
    }

    /// Follows every event. A round lasts until a script has ended.
    fn end_round(&mut self) {
        self.read_clock();
        self.start_serving_if_due();
        self.take_output();
        if self.runs_script() && self.engine.server.shutting_down {
            self.abandon_script();
        } else if self.runs_script() {
            return;
        }
        if matches!(self.stage, Stage::Serving) {
            self.end_upgrade_if_due();
            self.engine.server.note_settings_for_handover();
            self.feed_copies();
            self.drop_flushed_receipts();
            self.remotes.end_finished(&mut self.engine.server, &mut self.gate);
        }
        if self.gate.has_open_posts() {
            self.last_output = self.now;
            self.gate.end_round(self.barrier(), self.now);
        }
        for postponed in std::mem::take(&mut self.postponed) {
            match postponed {
                Postponed::Message(bytes) => self.receive(&bytes),
                Postponed::Departure(tab) => self.tab_gone(tab),
                Postponed::Shutdown => self.shut_down(),
            }
        }
    }

    /// SHUTDOWN NOSAVE ends a script that would otherwise run again under each later leader. Memory has its writes, so
    /// this leader stores what came before them and says nothing more. The next one answers from the receipts.
    fn abandon_script(&mut self) {
        let server = &mut self.engine.server;
        let Some(owner) = server.undo_script() else { return };
        for session in self.followers.iter_mut().flat_map(|follower| &mut follower.sessions) {
            session.fail_script(server, owner);
        }
        receipts::log_again(server);
        server.stop_saving();
        for mut follower in self.followers.drain(..) {
            follower.sessions.iter_mut().for_each(|session| session.disconnect(server));
            self.remotes.dismiss(server, follower.membership.tab);
        }
        self.gate.drop_round();
    }

    /// Receipts hold replies, and so values. After a flush they go as soon as their tabs have had them.
    fn drop_flushed_receipts(&mut self) {
        let server = &mut self.engine.server;
        if std::mem::replace(&mut self.flushes, server.saving.flushes) != self.flushes {
            self.stale_receipts = receipts::Stale::of(server);
            self.flushed_at = self.now;
            self.followers.iter().for_each(|follower| self.gate.send(follower.membership, &Event::Flushed));
            self.trim_receipts();
        }
        self.stale_receipts.purge_dropped(&mut self.engine.server);
    }

    /// The effects of a round share a post with its replies, so a copy has a write before its caller goes on.
    fn feed_copies(&mut self) {
        while let Some(laggard) = self.followers.iter().find(|follower| follower.is_too_far_behind()) {
            self.dismiss(laggard.membership.tab);
        }
        let replacements = self.engine.server.replication.replacements;
        if std::mem::replace(&mut self.replacements, replacements) != replacements {
            self.followers.iter_mut().for_each(|follower| follower.copy_again(&mut self.gate));
        }
        let Some(effects) = self.engine.server.effects.tap.take() else { return };
        for follower in self.followers.iter_mut().filter(|follower| follower.follows_effects()) {
            self.engine.server.effects.tap = Some(Vec::new());
            if !effects.is_empty() {
                follower.send_effects(&mut self.gate, &effects);
            }
        }
    }

    pub fn next_post(&mut self) -> Option<Post> {
        if std::mem::take(&mut self.owes_announcement) {
            let Term { epoch, store, .. } = self.term;
            let (leader, tab, format, timeout) = (self.id, self.tab, FORMAT_VERSION, self.timeout());
            let version = self.engine.server.host.version.unwrap_or(0);
            let announcement = Announcement { leader, tab, epoch, store, format, version, timeout };
            return Some(Post { to: Address::All, bytes: Message::Announcement(announcement).encode() });
        }
        self.gate.release(self.engine.persistence.commits(), &self.term)
    }

    fn engine_request(&mut self) -> Option<Request> {
        let is_loading = self.engine.phase() == Phase::Loading;
        match self.term.take_unsent().or_else(|| self.engine.next_storage())? {
            Request::Write { steps } if is_loading && self.term.is_borrowed => {
                self.term.postponed.extend(steps);
                let outcome = self.engine.storage_done(Response::Written);
                assert!(outcome.is_ok(), "a write cannot be corrupt");
                self.end_round();
                None
            }
            request => Some(self.term.fence(request, self.now)),
        }
    }
}

fn moves_connections(request: &MemberRequest) -> bool {
    matches!(request, MemberRequest::Close(_) | MemberRequest::Run(Batch { is_repeat: true, .. }))
}

impl Machine for Leader {
    fn phase(&self) -> Phase {
        let is_quiet = self.gate.is_empty() && self.term.busy_since().is_none();
        match (&self.stage, self.engine.phase()) {
            _ if self.term.is_lost() => Phase::Closed,
            (Stage::Serving, Phase::Closed) if !is_quiet => Phase::Closing,
            (Stage::Serving, Phase::Closing) if is_quiet && !self.uses_storage() => Phase::Closed,
            (Stage::Serving, phase) => phase,
            _ if self.engine.server.shutting_down => Phase::Closed,
            _ => Phase::Loading,
        }
    }

    fn shut_down(&mut self) {
        let awaits_tabs = !self.stale_receipts.is_empty() && self.now < self.flushed_at + CONFIRMATION_MS;
        if self.runs_script() || awaits_tabs {
            self.postponed.push(Postponed::Shutdown)
        } else {
            self.engine.shut_down()
        }
    }

    fn next_storage(&mut self) -> Option<Request> {
        if self.term.busy_since().is_some() || self.term.is_lost() {
            return None;
        }
        let now = self.read_clock();
        self.has_needed_storage = matches!(self.stage, Stage::Serving) && self.uses_storage();
        if !self.term.is_held() || matches!(self.stage, Stage::Doubting(_)) {
            return Some(self.term.own_request(now));
        }
        let may_ask =
            !self.term.is_borrowed || self.has_needed_storage || self.engine.phase() == Phase::Loading;
        let request = may_ask.then(|| self.engine_request()).flatten();
        request.or_else(|| self.term.runs_short(self.last_output).then(|| self.term.own_request(now)))
    }

    fn storage_done(&mut self, response: Response) -> Result<(), StoreError> {
        let (now, was_held) = (self.read_clock(), self.term.is_held());
        match (self.term.accept(response, now)?, &mut self.stage) {
            (None, Stage::Doubting(error)) if !self.term.is_lost() => {
                return error.take().map_or(Ok(()), Err);
            }
            (None, Stage::Gathering { until, .. }) if !was_held && self.term.is_held() => {
                hashing::seed(self.term.store);
                (*until, self.owes_announcement) = (now + GATHERING_MS, true);
                self.present = std::mem::take(&mut self.term.tabs);
            }
            (None, _) => {}
            (Some(response), _) => match self.engine.storage_done(response) {
                Err(StoreError::Full) => return Err(StoreError::Full),
                Err(error) => self.stage = Stage::Doubting(Some(error)),
                Ok(()) => {}
            },
        }
        self.end_round();
        Ok(())
    }

    fn parts_settled(&mut self) -> Result<(), StoreError> {
        self.engine.parts_settled()?;
        for session in self.followers.iter_mut().flat_map(|follower| &mut follower.sessions) {
            session.parts_settled(&mut self.engine.server, &mut self.gate);
        }
        self.end_round();
        Ok(())
    }

    fn tick(&mut self) {
        if matches!(self.stage, Stage::Serving) {
            self.engine.tick();
            self.end_round();
            let is_whole = !self.runs_script();
            for follower in self.followers.iter_mut().filter(|follower| is_whole && follower.wants_snapshot())
            {
                follower.advance_snapshot(&mut self.engine.server, &mut self.gate);
            }
        }
        self.end_round();
    }

    fn next_delay(&mut self) -> Option<i64> {
        match self.stage {
            Stage::Serving if self.followers.iter().any(Follower::wants_snapshot) => Some(0),
            Stage::Serving if !self.postponed.is_empty() => {
                Some(self.engine.next_delay().unwrap_or(i64::MAX).min(50))
            }
            Stage::Serving => self.engine.next_delay(),
            Stage::Gathering { until, .. } if self.term.is_held() => [self.term.starts_at, until]
                .into_iter()
                .map(|time| time - self.now)
                .filter(|it| *it > 0)
                .min(),
            _ => None,
        }
    }

    fn keeps_alive(&self) -> bool {
        true
    }
}
