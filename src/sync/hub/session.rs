//! One connected device, and what it has yet to be sent.

use std::collections::BTreeSet;
use std::rc::Rc;

use serde_bytes::ByteBuf;

use super::comparison::{Listing, Scan};
use super::directory::{Key, entry_of};
use super::gateway::Inbox;
use super::ledger::record_name;
use crate::rdb::payload;
use crate::resp::write_command;
use crate::server::acl::User;
use crate::server::{Handle, Server};
use crate::sync::history::{Position, Record};
use crate::sync::message::{Changes, Down, Hello, Welcome, bytes, encode};
use crate::sync::reading::{each_command, keys_of};
use crate::sync::scope::{Patterns, RESERVED, Rights};
use crate::sync::values;
use crate::table;

/// Whole values in one message. A device applies a message in one step.
const MAX_VALUE_BYTES: usize = 128 * 1024;
/// A device that has yet to take this much gets the keys' values later, in place of their effects.
const MAX_EFFECT_BYTES: usize = 4 << 20;
const MAX_WANTED: usize = 64;
/// What a key counts for in the budget of a slice, by the bytes of its value.
const BYTES_PER_KEY: usize = 128;

pub enum Stage {
    /// A gateway has yet to read the device's record.
    Greeting,
    AwaitingSummary,
    Scanning(Box<Scan>),
    AwaitingListing(Box<Listing>),
    Live,
}

pub struct Session {
    pub handle: Handle,
    pub hello: Hello,
    pub name: Vec<u8>,
    user: Option<Rc<User>>,
    pub rights: Rights,
    pub record: Record,
    pub round: u32,
    pub stage: Stage,
    /// Effects, each of which names only keys that the device has as they were before it.
    effects: Vec<u8>,
    /// Keys that it gets whole or as a patch, and no effects of until then.
    owed: BTreeSet<Key>,
    /// More such keys, whose signatures it has been asked for.
    asked: BTreeSet<Key>,
    pub signatures: Vec<(Key, Vec<u8>)>,
    /// It has heard the outcome of each mutation up to this one.
    told: u64,
    pub ticket: u64,
    /// It is to get a message even if no key has changed.
    pub owes_message: bool,
    has_just_compared: bool,
    /// The least by which this clock has been seen to be ahead of the device's.
    pub skew: i64,
    pub inbox: Inbox,
    /// It is among the hub's active sessions.
    pub is_active: bool,
    /// The latest effect that it has been shown.
    pub last_effect: u64,
}

fn rights_of(user: Option<&User>) -> Rights {
    let Some(user) = user else {
        let all = Patterns::of(&["*"]);
        return Rights { read: all.clone(), write: all, functions: None, max_write_bytes: u64::MAX };
    };
    let [read, write] = user.key_patterns().map(|patterns| Patterns::of(&patterns));
    let functions = user.functions().map(|names| names.iter().cloned().map(ByteBuf::from).collect());
    Rights { read, write, functions, max_write_bytes: user.max_write_bytes() as u64 }
}

pub fn send(s: &mut Server, handle: Handle, message: &Down) {
    let message = encode(message, Vec::new());
    s.clients.push(handle, &mut s.keys.clock, |out| {
        out.limit = usize::MAX;
        out.bulk(&message);
    });
}

impl Session {
    pub fn new(s: &Server, handle: Handle, hello: Hello) -> Self {
        let client = &s.clients[handle];
        Self {
            handle,
            name: record_name(client.user_name(), &hello.device),
            hello,
            user: client.user.clone(),
            rights: rights_of(client.user.as_deref()),
            record: Record::default(),
            round: 0,
            stage: Stage::Greeting,
            effects: Vec::new(),
            owed: BTreeSet::new(),
            asked: BTreeSet::new(),
            signatures: Vec::new(),
            told: 0,
            ticket: 0,
            owes_message: false,
            has_just_compared: false,
            skew: i64::MAX,
            inbox: Inbox::default(),
            is_active: false,
            last_effect: 0,
        }
    }

    #[inline]
    pub fn has(&self, key: &[u8]) -> bool {
        self.rights.read.matches(key) && !self.hello.local.matches(key) && !key.starts_with(RESERVED)
    }

    /// Whether the connection's user is still the very one that the rights are of.
    pub fn has_same_user(&self, s: &Server) -> bool {
        s.clients[self.handle].user.as_ref().map(Rc::as_ptr) == self.user.as_ref().map(Rc::as_ptr)
    }

    /// Takes up the connection's present user. `None` if that is somebody else, or may no longer sync.
    pub fn review_user(&mut self, s: &Server) -> Option<Rights> {
        let client = &s.clients[self.handle];
        self.user.clone_from(&client.user);
        let is_same = record_name(client.user_name(), &self.hello.device) == self.name;
        let is_enabled = self.user.as_ref().is_none_or(|user| user.is_enabled());
        (is_same && is_enabled && self.may_run(&[b"MINIUM", b"SYNC", b""]))
            .then(|| rights_of(client.user.as_deref()))
    }

    fn may_run(&self, words: &[&[u8]]) -> bool {
        let command = table::find(words[0]).and_then(|container| table::find_subcommand(container, words[1]));
        command
            .is_some_and(|command| self.user.as_ref().is_none_or(|user| user.check(command, words).is_ok()))
    }

    pub fn begin_round(&mut self, s: &mut Server, position: Option<Position>) {
        self.round += 1;
        self.stage = Stage::AwaitingSummary;
        (self.effects, self.owed, self.asked, self.signatures) = Default::default();
        let user = ByteBuf::from(s.clients[self.handle].user_name());
        let welcome = Welcome { round: self.round, user, rights: self.rights.clone(), position };
        send(s, self.handle, &Down::Welcome(welcome));
    }

    pub fn go_live(&mut self, s: &Server) {
        self.stage = Stage::Live;
        self.has_just_compared = true;
        self.add_libraries(s);
    }

    /// A library may hold secrets, so a user gets one only to call a function that it has been given by name, or if it
    /// could read the library anyway.
    pub fn add_libraries(&mut self, s: &Server) {
        let may_read_all = self.may_run(&[b"FUNCTION", b"DUMP"]);
        for source in s.scripts.library_sources() {
            let names =
                |name: &ByteBuf| source.windows(name.len().max(1)).any(|it| it.eq_ignore_ascii_case(name));
            let is_allowed = may_read_all || self.rights.functions.iter().flatten().any(names);
            let hash = values::hash(&source);
            if is_allowed && !self.hello.libraries.contains(&hash) {
                let payload = payload::dump_libraries(&mut [&source[..]].into_iter());
                write_command(&mut self.effects, &[b"FUNCTION", b"RESTORE", &payload, b"REPLACE"]);
            }
        }
        self.hello.libraries =
            s.scripts.library_sources().iter().map(|source| values::hash(source)).collect();
    }

    /// Whether effects on the key can be sent.
    #[inline]
    pub fn is_current(&self, key: &[u8]) -> bool {
        matches!(self.stage, Stage::Live) && !self.owed.contains(key) && !self.asked.contains(key)
    }

    pub fn owe(&mut self, key: Key) {
        if !self.asked.contains(&key) {
            self.owed.insert(key);
        }
    }

    pub fn add_effect(&mut self, effect: &[u8]) {
        self.effects.extend_from_slice(effect);
        if self.effects.len() > MAX_EFFECT_BYTES {
            let mut keyless = Vec::new();
            _ = each_command(&std::mem::take(&mut self.effects), &mut |command, args| {
                let keys = keys_of(command, args);
                keys.iter().for_each(|key| self.owe(args[key.index].into()));
                if keys.is_empty() {
                    write_command(&mut keyless, args);
                }
                Ok(())
            });
            self.effects = keyless;
        }
    }

    pub fn take_signature(&mut self, key: &[u8], signature: &[u8]) {
        let is_new = !self.signatures.iter().any(|(signed, _)| **signed == *key);
        if let Some(key) = self.asked.get(key).filter(|_| is_new) {
            self.signatures.push((key.clone(), signature.into()));
        }
    }

    pub fn has_data(&self) -> bool {
        self.has_just_compared
            || !self.effects.is_empty()
            || self.told < self.record.decided
            || self.owes_values()
    }

    pub fn owes_values(&self) -> bool {
        !self.signatures.is_empty() || !self.owed.is_empty() && self.asked.len() < MAX_WANTED
    }

    pub fn has_changes(&self) -> bool {
        matches!(self.stage, Stage::Live) && (self.owes_message || self.has_data())
    }

    pub fn is_idle(&self) -> bool {
        matches!(self.stage, Stage::Live) && !self.has_changes() && self.asked.is_empty()
    }

    /// For a session that another engine had, and that was idle.
    pub fn resume(&mut self, round: u32, record: Record) {
        (self.round, self.told, self.record, self.stage) = (round, record.decided, record, Stage::Live);
    }

    /// Sends one message. All effects so far must have been routed.
    pub fn send_changes(&mut self, s: &mut Server, position: Option<Position>, budget: &mut usize) {
        let mut commands = std::mem::take(&mut self.effects);
        let (start, mut patched) = (commands.len(), 0);
        let (mut patches, mut wanted) = (Vec::new(), Vec::new());
        while commands.len() - start + patched < MAX_VALUE_BYTES && self.owes_values() {
            let (key, signature) = match self.signatures.pop() {
                Some((key, signature)) => (self.asked.take(&key).unwrap_or(key), Some(signature)),
                None => (self.owed.pop_first().expect("there is one"), None),
            };
            // The device names keys that it has, and must not learn whether one outside its scope is here.
            let Some(entry) = entry_of(s, &key).filter(|_| self.has(&key)) else {
                write_command(&mut commands, &[b"DEL", &key]);
                continue;
            };
            if signature.is_none() && values::is_worth_patching(entry) {
                self.asked.insert(key.clone());
                wanted.push(key);
            } else if let Some(patch) =
                signature.filter(|it| !it.is_empty()).and_then(|it| values::patch(entry, &it))
            {
                patched += patch.len().max(MAX_VALUE_BYTES / 8);
                patches.push((key, patch));
            } else {
                values::write_whole(entry, &mut commands);
            }
        }
        *budget = budget.saturating_sub((commands.len() - start + patched) / BYTES_PER_KEY);
        let told = std::mem::replace(&mut self.told, self.record.decided);
        let changes = Changes {
            position,
            decided: self.record.decided,
            rejections: self.record.rejections.iter().filter(|it| it.last > told).cloned().collect(),
            commands: bytes(&commands),
            patches: patches.iter().map(|(key, patch)| (bytes(key), bytes(patch))).collect(),
            wanted: wanted.iter().map(|key| bytes(key)).collect(),
            complete: (self.owed.is_empty() && self.asked.is_empty()).then_some(self.ticket),
        };
        (self.owes_message, self.has_just_compared) = (false, false);
        send(s, self.handle, &Down::Changes(changes));
    }
}
