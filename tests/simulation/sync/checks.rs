//! What must hold once every device has caught up.

use std::collections::BTreeMap;

use minium::keyspace::{Entry, Payload};
use minium::server::Server;

use super::model::{AREAS, LOCAL, LONG_TTL, Model, Reply, Right, USERS, Write, area_of};
use super::servers::AUTHORITY;
use super::world::World;
use crate::ensure;
use crate::reply::Value;
use crate::schedule::UNIX_START;
use crate::store::Store;

type Content = BTreeMap<String, String>;

/// What ordinary reads give for each key, hidden ones too.
fn content_of(s: &Server, reader: &mut Store) -> Content {
    reader.server.keys.flush(0, false);
    reader.server.keys.passive = true;
    for entry in s.keys.databases()[0].table().iter() {
        let payload = Payload::copy_of(entry.key(), entry);
        reader.server.keys.put(Entry::new(entry.key(), payload, entry.deadline()));
    }
    reader.content()
}

fn compare(found: &Content, expected: &Content, place: &str) -> Result<(), String> {
    let short =
        |content: &Content, key| content.get(key).map(|it| String::from_iter(it.escape_debug().take(400)));
    for key in found.keys().chain(expected.keys()).filter(|key| !key.starts_with(LOCAL)) {
        let is_same = found.get(key) == expected.get(key);
        ensure!(
            is_same,
            "{place} differs in {key}: {:?}, and not {:?}",
            short(found, key),
            short(expected, key)
        );
    }
    Ok(())
}

impl World {
    pub fn check(&mut self) -> Result<(), String> {
        let (shared, mut reader) = (self.model.clone(), Store::new(&[]));
        let server = content_of(&self.network.nodes[AUTHORITY].engine.as_ref().unwrap().server, &mut reader);
        for number in 0..self.devices.len() {
            let stored = content_of(&self.devices[number].load(&self.network)?.server, &mut reader);
            let running =
                content_of(self.devices[number].server(&self.network).ok_or("no engine")?, &mut reader);
            let model = shared.borrow();
            let device = &model.devices[number];
            let mut expected = server.clone();
            expected.retain(|key, _| model.right(device.user, area_of(key)) > Right::None);
            compare(&running, &expected, &format!("device {number}"))?;
            compare(&stored, &expected, &format!("the storage of device {number}"))?;
            let local = format!("{LOCAL}{number}");
            ensure!(!server.contains_key(&local), "{local} has left its device");
            ensure!(device.local_value.is_none() || stored.contains_key(&local), "{local} is lost");
            ensure!(!device.owes_reset, "device {number} has lost data in silence");
            let has_arrived = server.contains_key(&format!("{}:own{number}", USERS[device.user]));
            ensure!(
                !device.has_own_key || has_arrived || device.has_reported_own_key || model.has_restored,
                "device {number} has lost the key that it had before it synced"
            );
        }
        let logs = self.logs().ok_or("the logs cannot be read")?;
        let model = shared.borrow();
        ensure!(
            !model.uses_tokens || !server.values().any(|it| it.contains("forbidden")),
            "validate was passed over"
        );
        check_writes(&model, &logs)?;
        drop(model);
        self.check_guards()?;
        self.check_deadlines(&server)
    }

    fn check_guards(&mut self) -> Result<(), String> {
        for area in AREAS.iter().filter(|_| !self.model.borrow().has_uploaded_again) {
            let [count, swaps] =
                ["count", "swaps"].map(|key| self.network.ask(AUTHORITY, &format!("GET {area}:{key}")));
            ensure!(count == swaps, "WATCH has let {swaps:?} additions make {count:?}");
        }
        Ok(())
    }

    /// A deadline counts from when the write was made, by the server's clock.
    fn check_deadlines(&mut self, server: &Content) -> Result<(), String> {
        for (key, number) in server.keys().filter_map(|key| Some((key, key.split_once(":ttl:")?.1))) {
            let Value::Integer(deadline) = self.network.ask(AUTHORITY, &format!("PEXPIRETIME {key}")) else {
                continue;
            };
            let model = self.model.borrow();
            let write = &model.writes[number.parse::<usize>().unwrap()];
            let (made_at, skew) = (deadline - LONG_TTL - UNIX_START, model.devices[write.device].skew);
            // The server learns of a skew from messages that take some time, and ignores a small one.
            let slack =
                if skew == 0 && !model.has_long_delay && self.trouble_ends < 10_000 { 0 } else { 100_000 };
            let is_in_time = made_at >= write.times[0] - slack && made_at - slack <= write.times[1];
            ensure!(is_in_time || model.has_uploaded_again, "{key} counts from {made_at}: {write:?}");
        }
        Ok(())
    }
}

fn check_writes(model: &Model, logs: &[Vec<usize>]) -> Result<(), String> {
    // A device that uploads its keys again brings back what the server had lost.
    let may_be_uploaded = |write: &Write| write.was_lost_by_server && model.has_uploaded_again;
    for log in logs {
        let mut latest = BTreeMap::new();
        for number in log.iter().filter(|number| !may_be_uploaded(&model.writes[**number])) {
            let earlier = latest.insert(model.writes[*number].connection, number);
            ensure!(earlier <= Some(number), "write {number} was applied after write {earlier:?}");
        }
    }
    let applied = logs.concat();
    for (number, write) in model.writes.iter().enumerate().filter(|(_, write)| !may_be_uploaded(write)) {
        let count = applied.iter().filter(|it| **it == number).count();
        let is_rejected = write.reports.values().any(|error| !error.starts_with("UNKNOWN"));
        let is_unknown = write.reports.values().any(|error| error.starts_with("UNKNOWN"));
        let has_gone_back = model.devices[write.device].has_gone_back;
        let is_lost = write.was_lost_by_server || write.was_lost_by_device;
        let faults = [
            (count > 1, "was applied twice"),
            (count > 0 && is_rejected, "was both applied and rejected"),
            (write.reply == Reply::Refused && count + write.reports.len() > 0, "was refused, and yet sent"),
            (write.reply == Reply::Acknowledged && count + write.reports.len() == 0 && !is_lost, "was lost"),
            (write.reports.len() > 1 && !has_gone_back, "was reported twice"),
            (
                is_unknown && !model.has_lost_records && !model.has_restored && !has_gone_back,
                "was needlessly unknown",
            ),
            (count > 0 && write.was_absent && !is_lost && !is_unknown, "was confirmed before it was applied"),
            (write.is_harmless && is_rejected && !model.has_restored, "was rejected for no reason"),
            (
                write.is_harmless && write.has_vanished && !is_unknown && !model.has_restored,
                "vanished for a while",
            ),
        ];
        if let Some((_, fault)) = faults.iter().find(|(is_so, _)| *is_so) {
            return Err(format!("write {number} {fault}: {write:?}"));
        }
    }
    Ok(())
}
