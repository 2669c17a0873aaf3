//! A store that takes writes offline, and has a server decide them.
//!
//! Its keys hold the server's data with the pending mutations on top. So the log, other tabs, indexes and live queries
//! follow it as they follow any store.

pub mod commands;
mod comparison;
mod dialling;
mod expiry;
mod joining;
mod link;
mod queue;
mod rebase;
mod receiving;
mod recording;
mod status;

use std::collections::VecDeque;
use std::rc::Rc;

use dialling::Dialling;
use expiry::Expiry;
use link::Link;
use queue::{Pending, Queue};
use recording::Recorder;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use status::{Code, Problem};

use super::history::Position;
use super::message::encode;
use super::rules::Rules;
use super::scope::{Patterns, Rights};
use crate::resp::{Error, Outcome};
use crate::server::constructors::{Constructor, DEVICE_NOTE};
use crate::server::{
    Handle, Hooks, LinkEvent, Protocol, ProtocolKind, STORAGE_FULL, Server, ServerEvent, Status, StorageState,
};

pub const CONSTRUCTOR: Constructor = Constructor::Protocol(KIND, start);

const KIND: ProtocolKind = ProtocolKind::Device;
const PROGRESS_NOTE: &[u8] = b"sync:progress";
/// Of pending mutations, what undoes them, and reports that the app has not taken.
const MAX_QUEUE_BYTES: usize = 64 << 20;
/// Trying again with full storage or memory would mostly fill it again.
const PAUSE_FOR_ROOM_MS: i64 = 20_000;
const PAUSE_FOR_PARTS_MS: i64 = 50;

const QUEUE_FULL: Error = Error::new(
    "OFFLINE Pending and rejected writes can take 64 MB in all: wait for the server, and listen with onRejected",
);
const TOO_LARGE: Error = Error::new("NOPERM The write is larger than the server allows this user");

/// It is stored, so its fields are part of the stored format.
#[derive(Serialize, Deserialize)]
struct Settings {
    id: [u8; 16],
    url: String,
    local: Patterns,
    /// Both are `None` until a server has said.
    user: Option<ByteBuf>,
    rights: Option<Rights>,
}

/// So is this.
#[derive(Default, Serialize, Deserialize)]
struct Progress {
    position: Option<Position>,
    /// The device has all of its scope as it was at that position.
    is_whole: bool,
    /// The last mutation that may have left the device.
    sent: u64,
}

impl Progress {
    fn store(&self, s: &mut Server) {
        s.write_record(PROGRESS_NOTE, self);
    }
}

pub struct Device {
    settings: Settings,
    /// Those of the settings.
    rules: Rc<Rules>,
    progress: Progress,
    queue: Queue,
    expiry: Expiry,
    link: Option<Link>,
    dialling: Dialling,
    problem: Option<Problem>,
    /// Tells this engine's tickets from those of another tab's.
    run: u32,
    tickets: u64,
    /// Each ticket that is not met, with the last mutation before it.
    awaited: VecDeque<(u64, u64)>,
    confirmed: u64,
    announced: Vec<u8>,
    /// When it has to look whether to connect, or has more to send.
    due: i64,
}

fn start(s: &mut Server) {
    Device::install(s, s.notes.record(DEVICE_NOTE).expect("it reads what was written"));
}

impl Device {
    fn install(s: &mut Server, settings: Settings) {
        let device = Self::load(s, settings);
        s.install_protocol(KIND, device);
    }

    fn load(s: &mut Server, settings: Settings) -> Self {
        let progress: Progress = match s.notes.get(PROGRESS_NOTE) {
            Some(note) => postcard::from_bytes(note).expect("it reads what was written"),
            None => Progress::default(),
        };
        let mut device = Self {
            settings,
            rules: Rc::default(),
            queue: Queue::load(s, progress.sent),
            progress,
            expiry: Expiry::default(),
            link: None,
            dialling: Dialling::default(),
            problem: None,
            run: s.random.u32(1..),
            tickets: 0,
            awaited: VecDeque::new(),
            confirmed: 0,
            announced: Vec::new(),
            due: i64::MIN,
        };
        s.keys.passive = true;
        device.store_settings(s);
        device
    }

    fn run<R>(s: &mut Server, action: impl FnOnce(&mut Self, &mut Server) -> R) -> Option<R> {
        s.run_protocol_as(KIND, action)
    }

    fn store_settings(&mut self, s: &mut Server) {
        let Settings { local, rights, .. } = &self.settings;
        self.rules = Rc::new(Rules { local: local.clone(), rights: rights.clone() });
        s.interceptor = Some(Rc::new(Recorder::new(self.rules.clone())));
        let note = encode(&self.settings, Vec::new());
        if s.notes.get(DEVICE_NOTE) != Some(&note) {
            s.write_note(DEVICE_NOTE, note);
        }
    }

    fn admit(&self, pending: &Pending) -> Outcome {
        let len = pending.mutation.commands.len();
        if self.rules.rights.as_ref().is_some_and(|it| len as u64 > it.max_write_bytes) {
            return Err(TOO_LARGE);
        }
        if self.queue.bytes + len > MAX_QUEUE_BYTES { Err(QUEUE_FULL) } else { Ok(()) }
    }

    fn enqueue(&mut self, s: &mut Server, pending: Pending) {
        pending.trace.keys.iter().for_each(|key| s.invalidate_tracked(key));
        self.queue.push(s, pending);
        // A write that has changed nothing here is a change all the same, which a handover must not repeat.
        s.changes += 1;
        s.effects.replaced = true;
        s.protocols.has_output = true;
    }

    fn wake_now(&mut self) {
        self.due = i64::MIN;
    }

    fn is_halted(&self) -> bool {
        self.problem.as_ref().is_some_and(|it| it.code == Code::Reset)
    }

    fn fail_for_room(&mut self, s: &mut Server, message: &str) {
        self.fail(s, Problem::new(Code::Storage, message));
        self.dialling.wait_until(s.keys.clock.read() + PAUSE_FOR_ROOM_MS);
    }

    /// An upgrade may yet be undone, and so may all that a reload finds unstored.
    fn may_connect(&self, s: &Server) -> bool {
        status::is_wanted(s)
            && !self.is_halted()
            && !s.is_upgrading()
            && !s.shutting_down
            && s.saving.storage != StorageState::Reloading
    }

    fn keep_link(&mut self, s: &mut Server) {
        let now = s.keys.clock.read();
        s.protocols.has_output = true;
        if !self.may_connect(s) {
            self.close_link(s);
            self.dialling.wait_until(if self.is_halted() { i64::MAX } else { i64::MIN });
            if s.is_upgrading() {
                self.due = now + PAUSE_FOR_PARTS_MS;
            }
            return;
        }
        if self.link.is_none() && self.dialling.due <= now {
            // The pending mutations must be able to run again as soon as changes come.
            let missing = self.missing_parts(s);
            if !missing.is_empty() {
                missing.request();
                self.problem = missing.refusal().map(|error| Problem::new(Code::Network, &error.cause()));
                return self.dialling.back_off(s);
            }
        }
        self.keep_link_alive(s, now);
        self.dialling.ask_if_due(now, self.link.is_some());
    }
}

impl Protocol for Device {
    fn status(&self, s: &Server) -> Status {
        let link = self.link.as_ref().map_or(i64::MAX, Link::due);
        let is_dialling = self.link.is_some() || self.may_connect(s);
        let dialling = if is_dialling { self.dialling.due } else { i64::MAX };
        let due = self.due.min(link).min(dialling).min(self.expiry.due(s));
        // The data stands still in a pause, whose end is an event.
        Status { due: if s.pause.is_some() { i64::MAX } else { due }, restricts: false }
    }

    fn tick(&mut self, s: &mut Server) {
        self.due = i64::MAX;
        if s.pause.is_none() && self.expiry.due(s) <= s.keys.now() {
            self.expiry.sweep(s, &self.rules.local);
        }
        self.compare(s);
        self.read_messages(s);
        self.keep_link(s);
    }

    fn on_link(&mut self, s: &mut Server, handle: Handle, event: LinkEvent) {
        let Some(link) = self.link.as_mut().filter(|link| link.handle == handle) else { return };
        match event {
            LinkEvent::Bytes(bytes) => self.keep_bytes(s, bytes),
            LinkEvent::Failed(cause) => self.fail(s, Problem::new(Code::Network, cause)),
            LinkEvent::Watched => link.is_watched = true,
        }
    }

    fn read_link(&mut self, s: &mut Server, _: Handle) {
        self.read_messages(s);
    }

    fn write_output(&mut self, s: &mut Server) {
        self.upload(s);
        self.announce(s);
    }

    fn keeps_alive(&self, s: &Server) -> bool {
        self.may_connect(s)
    }
}

impl Hooks for Device {
    fn count_pending(&self, key: &[u8]) -> usize {
        self.queue.users_of(key).count()
    }

    fn on_event(&mut self, s: &mut Server, event: ServerEvent) {
        match event {
            ServerEvent::Closed(handle) => {
                self.on_link(s, handle, LinkEvent::Failed("The connection was closed"))
            }
            ServerEvent::HistoryEnds if s.saving.storage == StorageState::Reloading => self.close_link(s),
            ServerEvent::Reloaded => {
                self.close_link(s);
                let Some(settings) = s.notes.record(DEVICE_NOTE) else { return self.end(s) };
                *self = Self::load(s, settings);
                self.fail_for_room(s, STORAGE_FULL);
                self.due = i64::MAX;
            }
            ServerEvent::Subscribed => {
                self.announced.clear();
                self.wake_now();
            }
            ServerEvent::Resumed | ServerEvent::PartsSettled => {
                self.link.iter_mut().for_each(|link| link.has_unread = !link.input.is_empty());
                self.read_messages(s);
                self.wake_now();
            }
            ServerEvent::ShuttingDown => self.close_link(s),
            _ => {}
        }
    }
}
