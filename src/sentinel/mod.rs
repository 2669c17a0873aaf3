//! A sentinel: it watches primaries and, with its peers, replaces one that fails. Its peers may be Redis's own.
//! `docs/sentinel.md` describes it.

pub mod commands;
mod election;
mod failover;
mod group;
mod hello;
mod member;
mod probing;
mod reports;
mod settings;

use std::cell::Ref;
use std::collections::VecDeque;

pub use group::Group;
pub use hello::HELLO_CHANNEL;
pub use member::{Kind, Member};
use serde::{Deserialize, Serialize};
pub use settings::{Announcement, Options};

use crate::resp::{Outcome, Reply};
use crate::server::constructors::{Constructor, DirectiveCheck};
use crate::server::{Hooks, Id, Info, Notice, Protocol, ProtocolKind, Server, Status, Topic};
use crate::table::{Command, Traits};

pub const CONSTRUCTOR: Constructor = Constructor::Protocol(KIND, start);
pub const DIRECTIVES: Constructor = Constructor::SentinelDirectives(check_directives);

const KIND: ProtocolKind = ProtocolKind::Sentinel;
const STATE: &[u8] = b"sentinel";
const CRON_MS: i64 = 100;
/// After a longer gap between runs of the cron, the silence of others may have been this process's own.
const STALL_MS: i64 = 2000;
const MAX_NOTICES: usize = 256;
/// Counters stay far from overflowing.
const MAX_EPOCH: u64 = 1 << 62;

/// What all groups share.
#[derive(Serialize, Deserialize)]
pub struct Shared {
    pub id: Id,
    pub epoch: u64,
    pub announcement: Announcement,
    /// What the file said when the state was stored.
    declared: Announcement,
    #[serde(skip)]
    pub is_changed: bool,
    #[serde(skip)]
    notices: VecDeque<Notice>,
}

/// What is not skipped is stored, before anyone hears of it.
#[derive(Serialize, Deserialize)]
pub struct Sentinel {
    pub own: Shared,
    pub groups: Vec<Group>,
    #[serde(skip)]
    last_cron: i64,
    #[serde(skip)]
    next_cron: i64,
}

/// A group's means of acting.
pub struct Context<'a> {
    pub s: &'a mut Server,
    pub own: &'a mut Shared,
    pub now: i64,
}

impl Context<'_> {
    fn announce(&mut self, event: &str, text: &str, hooks: Vec<Vec<String>>) {
        self.s.publish(Topic::Channel, event.as_bytes(), text.as_bytes());
        if self.own.notices.len() == MAX_NOTICES {
            self.own.notices.pop_front();
        }
        self.own.notices.push_back(Notice { line: format!("{event} {text}"), hooks });
    }

    fn raise_epoch(&mut self, epoch: u64) {
        if epoch > self.own.epoch {
            self.own.epoch = epoch;
            self.own.is_changed = true;
            self.announce("+new-epoch", &epoch.to_string(), Vec::new());
        }
    }
}

impl Sentinel {
    /// `None` unless the store is a sentinel.
    pub fn of(s: &Server) -> Option<Ref<'_, Self>> {
        s.protocols.get_as(KIND)
    }

    /// Makes a change, and then stores it. `None` unless the store is a sentinel.
    fn change<R>(s: &mut Server, action: impl FnOnce(&mut Self, &mut Server) -> R) -> Option<R> {
        s.run_protocol_as(KIND, |sentinel: &mut Self, s| {
            let result = action(sentinel, s);
            sentinel.store_if_changed(s);
            result
        })
    }

    fn store_if_changed(&mut self, s: &mut Server) {
        if std::mem::take(&mut self.own.is_changed) {
            s.write_vital_record(STATE, self);
            self.next_cron = i64::MIN;
        }
    }

    pub fn group(&self, name: &[u8]) -> Option<usize> {
        self.groups.iter().position(|group| group.name.as_bytes() == name)
    }

    pub fn context<'a>(&'a mut self, s: &'a mut Server) -> (&'a mut Vec<Group>, Context<'a>) {
        (&mut self.groups, Context { now: s.keys.now(), s, own: &mut self.own })
    }

    fn cron(&mut self, s: &mut Server) {
        let now = s.keys.now();
        let has_stalled = !(0..STALL_MS).contains(&(now - self.last_cron));
        self.last_cron = now;
        let (groups, mut context) = self.context(s);
        let mut hellos = Vec::new();
        for group in groups.iter_mut() {
            if has_stalled {
                for member in &mut group.members {
                    member.restart_timeout(context.now);
                }
            }
            group.read_links(&mut context, &mut hellos);
        }
        for hello in &hellos {
            hello::receive(groups, &mut context, hello);
        }
        for group in groups {
            group.probe(&mut context);
            group.check_odown(&mut context);
            group.advance_failover(&mut context);
        }
        // Unevenly, so that sentinels that started together do not stay in step.
        self.next_cron = now + s.random.i64(CRON_MS / 2..=CRON_MS);
    }
}

fn check_directives() -> DirectiveCheck {
    let mut sentinel = Sentinel::blank(Id::NONE);
    Box::new(move |words| sentinel.apply(words))
}

/// Follows the loading of the data.
fn start(s: &mut Server) {
    let mut sentinel = Sentinel::blank(Id::random(&mut s.random));
    for words in s.config.extras.sentinel.iter().flatten() {
        sentinel.apply(words).expect("the file's reader has checked it");
    }
    s.install_protocol(KIND, sentinel.resume(s.notes.record(STATE)));
    Sentinel::change(s, |sentinel, s| {
        let (groups, mut context) = sentinel.context(s);
        for group in groups {
            group.announce_monitoring(&mut context);
        }
    });
}

impl Protocol for Sentinel {
    fn status(&self, s: &Server) -> Status {
        Status { due: if s.shutting_down { i64::MAX } else { self.next_cron }, restricts: true }
    }

    fn tick(&mut self, s: &mut Server) {
        if !s.shutting_down {
            self.cron(s);
            self.store_if_changed(s);
        }
    }

    fn next_notice(&mut self) -> Option<Notice> {
        self.own.notices.pop_front()
    }
}

impl Hooks for Sentinel {
    /// A sentinel holds no data, and knows only these.
    fn knows(&self, command: &Command) -> bool {
        command.container().has(Traits::ON_SENTINEL)
    }

    /// Peers publish their hellos here.
    fn publish(&mut self, s: &mut Server, _: Topic, channel: &[u8], text: &[u8]) -> Option<Outcome<usize>> {
        if channel != HELLO_CHANNEL {
            return Some(Err("ERR Only HELLO messages are accepted by Sentinel instances.".into()));
        }
        let (groups, mut context) = self.context(s);
        hello::receive(groups, &mut context, text);
        self.store_if_changed(s);
        Some(Ok(1))
    }

    fn write_info(&self, _: &mut Server, info: &mut Info) {
        info.numbers(&[("sentinel_masters", self.groups.len() as i64), ("sentinel_tilt", 0)]);
        for (index, group) in self.groups.iter().enumerate() {
            info.field(&format!("master{index}"), &group.summary());
        }
    }

    fn write_role(&self, _: &Server, out: &mut Reply) {
        out.array(2);
        out.text("sentinel");
        out.array(self.groups.len());
        for group in &self.groups {
            out.text(&group.name);
        }
    }
}
