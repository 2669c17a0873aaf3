//! A sentinel: it watches primaries and, with its peers, replaces one that fails. Its peers may be Redis's own.
//! `docs/sentinel.md` describes it.

mod election;
mod failover;
mod group;
mod hello;
mod member;
mod probing;
mod reports;
mod settings;

use std::collections::VecDeque;

pub use group::Group;
pub use hello::HELLO_CHANNEL;
pub use member::{Kind, Member};
use serde::{Deserialize, Serialize};
pub use settings::{Options, Presence};

use crate::replication::Id;
use crate::server::{Server, Topic};
use crate::table::Command;

/// Whether this build has it. Code behind a test of this is left out of one that does not.
pub const IS_BUILT: bool = cfg!(feature = "sentinel");

const STATE: &[u8] = b"sentinel";
const BEAT_MS: i64 = 100;
/// After a longer gap between beats, the silence of others may have been this process's own.
const STALL_MS: i64 = 2000;
const MAX_NOTICES: usize = 256;
/// Counters stay far from overflowing.
const MAX_EPOCH: u64 = 1 << 62;

/// An event for the host to print, and the programs to run for it, each with its arguments.
#[derive(Serialize)]
pub struct Notice {
    pub line: String,
    pub hooks: Vec<Vec<String>>,
}

/// What all groups share.
#[derive(Serialize, Deserialize)]
pub struct Own {
    pub id: Id,
    pub epoch: u64,
    pub presence: Presence,
    /// What the file said when the state was stored.
    declared: Presence,
    #[serde(skip)]
    pub is_changed: bool,
    #[serde(skip)]
    notices: VecDeque<Notice>,
}

/// What is not skipped is stored, before anyone hears of it.
#[derive(Serialize, Deserialize)]
pub struct Sentinel {
    pub own: Own,
    pub groups: Vec<Group>,
    #[serde(skip)]
    last_beat: i64,
}

/// A group's means of acting.
pub struct Context<'a> {
    pub s: &'a mut Server,
    pub own: &'a mut Own,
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
            (self.own.epoch, self.own.is_changed) = (epoch, true);
            self.announce("+new-epoch", &epoch.to_string(), Vec::new());
        }
    }
}

impl Sentinel {
    pub fn group(&self, name: &[u8]) -> Option<usize> {
        self.groups.iter().position(|group| group.name.as_bytes() == name)
    }

    pub fn context<'a>(&'a mut self, s: &'a mut Server) -> (&'a mut Vec<Group>, Context<'a>) {
        (&mut self.groups, Context { now: s.keys.now(), s, own: &mut self.own })
    }

    fn attend(&mut self, s: &mut Server) {
        let has_stalled =
            !(0..STALL_MS).contains(&(s.keys.now() - std::mem::replace(&mut self.last_beat, s.keys.now())));
        let (groups, mut context) = self.context(s);
        let mut hellos = Vec::new();
        for group in groups.iter_mut() {
            if has_stalled {
                group.members.iter_mut().for_each(|member| member.forgive_silence(context.now));
            }
            group.read_lines(&mut context, &mut hellos);
        }
        hellos.iter().for_each(|hello| _ = hello::hear(groups, &mut context, hello));
        for group in groups {
            group.probe(&mut context);
            group.judge(&mut context);
            group.advance_failover(&mut context);
        }
        // Unevenly, so that sentinels that started together do not stay in step.
        let next = context.now + s.random.i64(BEAT_MS / 2..=BEAT_MS);
        s.attend_lines_at(next);
    }
}

impl Server {
    /// Follows the loading of the data.
    pub(crate) fn start_sentinel(&mut self) {
        let Some(directives) = self.config.extras.sentinel.as_ref().filter(|_| IS_BUILT) else { return };
        let mut sentinel = Sentinel::blank(Id::random(&mut self.random));
        directives.iter().for_each(|words| sentinel.apply(words).expect("the file's reader has checked it"));
        self.sentinel = Some(Box::new(sentinel.resume(self.notes.record(STATE))));
        self.apply_replication_config();
        self.with_sentinel(|sentinel, s| {
            let (groups, mut context) = sentinel.context(s);
            groups.iter().for_each(|group| group.announce_monitoring(&mut context));
        });
    }

    /// `None` unless the store is a sentinel. That is out of the server meanwhile.
    #[inline]
    pub fn with_sentinel<R>(&mut self, action: impl FnOnce(&mut Sentinel, &mut Server) -> R) -> Option<R> {
        let mut sentinel = if IS_BUILT { self.sentinel.take()? } else { return None };
        let result = action(&mut sentinel, self);
        if std::mem::take(&mut sentinel.own.is_changed) {
            self.write_vital_record(STATE, &sentinel);
            self.attend_lines_at(i64::MIN);
        }
        self.sentinel = Some(sentinel);
        Some(result)
    }

    pub(crate) fn attend_sentinel(&mut self) {
        self.with_sentinel(Sentinel::attend);
    }

    pub fn next_notice(&mut self) -> Option<Notice> {
        self.sentinel.as_mut().filter(|_| IS_BUILT)?.own.notices.pop_front()
    }

    /// A sentinel holds no data, and knows only these.
    pub(crate) fn is_known_here(&self, command: &Command) -> bool {
        const KNOWN: &str = "acl auth client command hello info ping psubscribe publish punsubscribe quit role \
            sentinel shutdown subscribe unsubscribe";
        self.sentinel.is_none() || KNOWN.split(' ').any(|name| command.name.split('|').next() == Some(name))
    }
}
