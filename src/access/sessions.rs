//! What is kept for each connection that has sent a token.

use std::collections::{BTreeMap, BTreeSet};

use super::Answer;
use crate::server::Handle;

#[derive(PartialEq)]
pub enum Subject {
    Token(String),
    /// The commands, in RESP.
    Writes(Vec<u8>),
}

/// A question for which the connection's command has been put off.
pub struct Wait {
    pub id: u32,
    pub subject: Subject,
    pub answer: Option<Answer>,
}

#[derive(Default)]
pub struct Session {
    /// It is only ever in memory, so a connection that has hibernated has none.
    pub token: Option<String>,
    /// The id of the question that is checking the token again.
    pub recheck: Option<u32>,
    pub wait: Option<Wait>,
    /// What scripts have written since the last write was vetted.
    pub script_bytes: usize,
}

/// At most one time for each connection, in Unix milliseconds.
#[derive(Default)]
pub struct Timers {
    by_handle: BTreeMap<u32, i64>,
    by_time: BTreeSet<(i64, u32)>,
}

impl Timers {
    pub fn get(&self, handle: Handle) -> Option<i64> {
        self.by_handle.get(&handle.0).copied()
    }

    pub fn set(&mut self, Handle(handle): Handle, time: Option<i64>) {
        if let Some(old) = self.by_handle.remove(&handle) {
            self.by_time.remove(&(old, handle));
        }
        if let Some(time) = time {
            self.by_handle.insert(handle, time);
            self.by_time.insert((time, handle));
        }
    }

    pub fn first(&self) -> Option<i64> {
        self.by_time.first().map(|(time, _)| *time)
    }

    pub fn take_due(&mut self, now: i64) -> Vec<Handle> {
        let due: Vec<_> = self.by_time.iter().take_while(|it| it.0 <= now).map(|it| Handle(it.1)).collect();
        due.iter().for_each(|handle| self.set(*handle, None));
        due
    }
}

#[derive(Default)]
pub struct Sessions {
    by_handle: BTreeMap<u32, Session>,
    /// When the login expires.
    pub ends: Timers,
    /// When `authenticate` is to be asked again.
    pub rechecks: Timers,
    /// When a write that came too fast may run.
    pub holds: Timers,
}

impl Sessions {
    pub fn get(&mut self, handle: Handle) -> Option<&mut Session> {
        self.by_handle.get_mut(&handle.0)
    }

    pub fn get_or_add(&mut self, handle: Handle) -> &mut Session {
        self.by_handle.entry(handle.0).or_default()
    }

    pub fn handles(&self) -> Vec<Handle> {
        self.by_handle.keys().copied().map(Handle).collect()
    }

    pub fn remove(&mut self, handle: Handle) {
        self.by_handle.remove(&handle.0);
        for timers in [&mut self.ends, &mut self.rechecks, &mut self.holds] {
            timers.set(handle, None);
        }
    }
}
