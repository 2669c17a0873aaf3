//! What the run has done and seen, against which the stores are checked.
//!
//! Keys lie in *areas*, such as `a:`, and rights are given by area. Each counted write also pushes its number onto the
//! list `log` of an area, so the server's logs tell how often it was applied.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use minium::keyspace::{Change, Observer};

use crate::schedule::now;

pub type Shared = Rc<RefCell<Model>>;

/// Each user can always write the area of its own name.
pub const USERS: [&str; 2] = ["ada", "bob"];
/// Rights to these come and go.
pub const CHANGING: [&str; 2] = ["a", "b"];
/// Everybody reads `all`, and nobody `secret`.
pub const AREAS: [&str; 6] = ["ada", "bob", "a", "b", "all", "secret"];
/// The prefix of the keys that stay on a device. The server has one too.
pub const LOCAL: &str = "all:local:";
/// No run lasts so long.
pub const LONG_TTL: i64 = 1_000_000_000;

#[derive(Clone, Copy, PartialEq, PartialOrd, Debug)]
pub enum Right {
    None,
    Read,
    Write,
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Reply {
    /// Its app went away first.
    Missing,
    Acknowledged,
    Refused,
}

#[derive(Debug)]
pub struct Write {
    pub device: usize,
    /// Writes of one connection are applied in order.
    pub connection: (usize, usize),
    pub reply: Reply,
    /// When it was sent and when it was answered.
    pub times: [i64; 2],
    /// The error of each report of it, by the report's id.
    pub reports: BTreeMap<i64, String>,
    /// Its device has said that the server had decided it.
    pub is_confirmed: bool,
    /// The server lacked it at that moment.
    pub was_absent: bool,
    /// The server could only have refused it for want of a record, so its device must always show it.
    pub is_harmless: bool,
    pub has_vanished: bool,
    /// It was in a store that has gone back to a backup.
    pub was_lost_by_server: bool,
    pub was_lost_by_device: bool,
}

#[derive(Default)]
pub struct Device {
    pub user: usize,
    pub skew: i64,
    pub url: String,
    pub has_been_online: bool,
    /// It has had the key `own`, which its app makes before it first syncs.
    pub has_own_key: bool,
    pub has_reported_own_key: bool,
    pub has_gone_back: bool,
    /// The writes of other devices that it has shown.
    pub seen: BTreeSet<usize>,
    /// It has data that the server has lost, and has yet to say so.
    pub owes_reset: bool,
    /// The latest roll call that it has answered, with nothing pending and no report left.
    pub roll_call: u32,
    pub last_status: String,
    pub local_value: Option<usize>,
}

pub struct Model {
    pub random: fastrand::Rng,
    pub uses_tokens: bool,
    pub has_scripts: bool,
    pub has_large_value: bool,
    /// Which types most writes are for.
    pub taste: usize,
    pub rights: [[Right; CHANGING.len()]; USERS.len()],
    pub devices: Vec<Device>,
    pub writes: Vec<Write>,
    /// Writes that have just been confirmed, for the world to look up.
    pub confirmed: Vec<usize>,
    /// Keys that only the server writes, each with the users who have never been allowed to read it.
    pub stamps: BTreeMap<String, Vec<usize>>,
    /// The server's value of `all:clock`.
    pub clock: i64,
    /// Grows whenever the server may lose writes that it has not stored.
    pub setbacks: u32,
    pub has_restored: bool,
    pub has_uploaded_again: bool,
    pub has_lost_records: bool,
    /// A message has waited so long that it looks like a clock's skew.
    pub has_long_delay: bool,
    /// Whether the apps and the server make writes.
    pub is_working: bool,
    /// 0 until the trouble has ended. Each device must then confirm that it has caught up.
    pub roll_call: u32,
    pub apps: usize,
    pub fault: Option<String>,
    pub is_traced: bool,
}

impl Model {
    pub fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(!seed);
        Self {
            uses_tokens: random.u8(..4) > 0,
            has_scripts: random.u8(..3) == 0,
            has_large_value: random.u8(..10) == 0,
            taste: random.usize(..7),
            random,
            rights: [[Right::Write, Right::Write], [Right::Write, Right::Read]],
            devices: Vec::new(),
            writes: Vec::new(),
            confirmed: Vec::new(),
            stamps: BTreeMap::new(),
            clock: 0,
            setbacks: 0,
            has_restored: false,
            has_uploaded_again: false,
            has_lost_records: false,
            has_long_delay: false,
            is_working: true,
            roll_call: 0,
            apps: 0,
            fault: None,
            is_traced: std::env::var_os("TRACE").is_some(),
        }
    }

    pub fn right(&self, user: usize, area: &str) -> Right {
        match CHANGING.iter().position(|it| *it == area) {
            Some(index) => self.rights[user][index],
            None if area == USERS[user] => Right::Write,
            None if area == "all" => Right::Read,
            None => Right::None,
        }
    }

    pub fn patterns(&self, user: usize, least: Right) -> Vec<String> {
        AREAS.iter().filter(|area| self.right(user, area) >= least).map(|area| format!("{area}:*")).collect()
    }

    pub fn fail(&mut self, fault: String) {
        self.fault.get_or_insert(fault);
    }

    pub fn trace(&self, line: impl FnOnce() -> String) {
        if self.is_traced {
            println!("{:6} {}", now(), String::from_iter(line().chars().take(400)));
        }
    }
}

pub fn area_of(key: &str) -> &str {
    key.split(':').next().unwrap()
}

/// Sees each key that a device's engine ever gets, however briefly.
pub struct ScopeWatch {
    pub model: Shared,
    pub device: usize,
}

impl ScopeWatch {
    fn check(&self, key: &[u8]) {
        let (key, mut model) = (String::from_utf8_lossy(key), self.model.borrow_mut());
        let user = model.devices[self.device].user;
        // An app may write `secret:mine` before its device has heard its scope.
        let is_foreign = [USERS[1 - user], "secret", "minium"].contains(&area_of(&key))
            && key != "secret:mine"
            || key == format!("{LOCAL}server")
            || model.stamps.get(&*key).is_some_and(|users| users.contains(&user));
        if is_foreign {
            model.fail(format!("device {} got {key}, which is outside its scope", self.device));
        }
    }
}

impl Observer for ScopeWatch {
    fn before(&mut self, change: Change) {
        match change {
            Change::Key { key, old: None, .. } => self.check(key),
            Change::Fill { new, .. } => new.table().iter().for_each(|entry| self.check(entry.key())),
            _ => {}
        }
    }
}
