//! What goes wrong.

use super::devices::Host;
use super::model::{Device, Reply};
use super::servers::{AUTHORITY, Kind, url_of};
use super::world::{Event, World};
use crate::disk::Disk;
use crate::reply::Value;
use crate::schedule::now;

/// A server takes a message that has waited for 5 seconds to come from a clock that is behind.
const LONG_DELAY_MS: i64 = 1500;

/// Which side loses stored data in a run. If both did, nobody could know what had been applied.
#[derive(Clone, Copy, PartialEq)]
pub enum Losses {
    None,
    OfServer,
    OfDevices,
}

pub struct Backup {
    disk: Disk,
    made_at: i64,
}

impl World {
    fn tell(&self, what: &str, node: usize) {
        self.model.borrow().trace(|| format!("node {node} {what}"));
    }

    pub fn make_trouble(&mut self) {
        let device = self.random.usize(..self.devices.len());
        let (node, is_process) =
            (self.devices[device].node, matches!(self.devices[device].host, Host::Process(_)));
        let hub = self.hubs[self.random.usize(..self.hubs.len())];
        let server = if self.random.bool() { hub } else { AUTHORITY };
        let length = self.random.i64(1..self.trouble_ends / 4);
        match self.random.u8(..100) {
            0..6 => {
                self.refuse_writes(true);
                self.schedule.after(length, Event::TakeWrites);
            }
            6..16 => {
                self.tell("loses a connection", server);
                self.network.break_connection(server);
            }
            16..30 => {
                let other =
                    if self.kind == Kind::Gateways && self.random.u8(..3) == 0 { AUTHORITY } else { node };
                // Some last until both sides have given their connection up.
                let length = if self.random.u8(..4) == 0 { self.trouble_ends } else { length };
                self.tell(&format!("is cut off from node {hub} for {length} ms"), other);
                self.model.borrow_mut().has_long_delay |= length > LONG_DELAY_MS;
                self.network.cut(other, hub);
                self.schedule.after(length, Event::Heal);
            }
            30..40 => self.crash(server, length),
            40..50 if is_process => self.crash(node, length),
            50..53 => self.devices[device].close_app(&mut self.network),
            53..67 => self.change_rights(),
            67..70 if is_process => self.fill_disk(node, length),
            70..73 => self.fill_disk(AUTHORITY, length),
            73..80 if self.kind == Kind::Gateways => {
                self.tell(&format!("moves to node {hub}"), node);
                self.model.borrow_mut().devices[device].url = url_of(hub);
                if let Some(app) = self.devices[device].app() {
                    app.move_to_its_url(&self.model.borrow());
                }
            }
            80..87 if self.losses == Losses::OfServer => self.lose_records(),
            87..100 if self.losses == Losses::OfServer => self.back_up_or_restore_server(),
            80..100 if self.losses == Losses::OfDevices && is_process => {
                self.back_up_or_restore_device(device)
            }
            _ => {}
        }
    }

    fn crash(&mut self, node: usize, length: i64) {
        self.tell(&format!("crashes for {length} ms"), node);
        self.network.crash(node);
        self.lives[node] += 1;
        self.make_room(node);
        self.note_setback(node);
        self.schedule.after(length, Event::Start(node));
    }

    fn note_setback(&mut self, node: usize) {
        if node == AUTHORITY {
            let mut model = self.model.borrow_mut();
            (model.setbacks, model.clock) = (model.setbacks + 1, 0);
        }
    }

    fn fill_disk(&mut self, node: usize, length: i64) {
        self.tell(&format!("has full storage for {length} ms"), node);
        self.network.wake(node);
        if self.network.is_up(node) {
            let disk = self.network.nodes[node].disk.as_mut().unwrap();
            disk.capacity = Some(disk.usage() + self.random.usize(..1500));
            self.has_filled_server |= node == AUTHORITY;
            self.note_setback(node);
            self.schedule.after(length, Event::MakeRoom(node));
        }
    }

    pub fn make_room(&mut self, node: usize) {
        if self.network.nodes[node].disk.as_mut().is_some_and(|disk| disk.capacity.take().is_some()) {
            self.note_setback(node);
        }
    }

    /// Mutations are then passed over, while later ones may be on their way. Returns whether the server took the setting.
    pub fn refuse_writes(&mut self, refuses: bool) -> bool {
        let command = format!("CONFIG SET min-replicas-to-write {}", if refuses { 9 } else { 0 });
        let reply = self.network.ask(AUTHORITY, &command);
        self.tell(&format!("answers {reply:?} to {command}"), AUTHORITY);
        matches!(reply, Value::Text(text) if text == "OK")
    }

    pub fn hibernate(&mut self) {
        let has_room = self.network.nodes[AUTHORITY].disk.as_ref().unwrap().capacity.is_none();
        // A hook that is running keeps the host awake.
        if self.questions == 0 && has_room && self.network.hibernate(AUTHORITY) {
            self.tell("hibernates", AUTHORITY);
            self.lives[AUTHORITY] += 1;
        }
    }

    /// As if the devices had stayed away for too long.
    fn lose_records(&mut self) {
        self.tell("loses the records of devices", AUTHORITY);
        self.model.borrow_mut().has_lost_records = true;
        if let Value::Array(keys) = self.network.ask(AUTHORITY, "KEYS minium:sync:record:*") {
            for key in keys {
                self.network.ask(AUTHORITY, &format!("DEL {}", key.text()));
            }
        }
        if let Some(engine) = &mut self.network.nodes[AUTHORITY].engine {
            let s = &mut engine.server;
            let names: Vec<_> = s.notes.under(b"sync:record:").map(|(name, _)| name.to_vec()).collect();
            names.iter().for_each(|name| s.remove_note(name));
            self.network.pump(AUTHORITY);
        }
    }

    fn back_up(&mut self, node: usize) {
        self.tell("is backed up", node);
        let mut disk = self.network.nodes[node].disk.clone().unwrap();
        disk.capacity = None;
        self.backups.insert(node, Backup { disk, made_at: now() });
    }

    fn back_up_or_restore_server(&mut self) {
        let disk = match self.backups.remove(&AUTHORITY) {
            Some(backup) => backup.disk,
            None if self.random.u8(..4) == 0 => Disk::default(),
            None => return self.back_up(AUTHORITY),
        };
        let Some(before) = self.logs() else { return };
        self.tell("goes back to its backup, or starts empty", AUTHORITY);
        self.crash(AUTHORITY, 0);
        self.network.nodes[AUTHORITY].disk = Some(disk);
        self.network.start(AUTHORITY);
        let after = self.logs().unwrap().concat();
        let model = &mut *self.model.borrow_mut();
        for number in before.concat().into_iter().filter(|number| !after.contains(number)) {
            let write = &mut model.writes[number];
            write.was_lost_by_server = true;
            if !model.has_restored {
                model.devices[write.device].owes_reset |= write.is_confirmed;
                // A gateway counts what it has sent a little later, and a server with full storage cannot count it.
                if self.kind == Kind::Server && !self.has_filled_server {
                    model
                        .devices
                        .iter_mut()
                        .for_each(|device| device.owes_reset |= device.seen.contains(&number));
                }
            }
        }
        model.has_restored = true;
    }

    fn back_up_or_restore_device(&mut self, device: usize) {
        let node = self.devices[device].node;
        let Some(Backup { disk, made_at }) = self.backups.remove(&node) else {
            // One that does not know yet that it has gone back would send its new writes under two ids.
            let Device { has_been_online, has_gone_back, .. } = self.model.borrow().devices[device];
            if has_been_online && !has_gone_back {
                self.back_up(node);
            }
            return;
        };
        self.tell("goes back to its backup", node);
        self.crash(node, 1);
        self.devices[device].close_app(&mut self.network);
        self.network.nodes[node].disk = Some(disk);
        let mut model = self.model.borrow_mut();
        (model.devices[device].has_gone_back, model.devices[device].local_value) = (true, None);
        for write in model.writes.iter_mut().filter(|write| write.device == device) {
            write.was_lost_by_device |= write.times[1] >= made_at && write.reply != Reply::Refused;
        }
    }
}
