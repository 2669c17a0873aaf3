//! MINIUM LINK, through which an app runs its device.

use super::joining::{new_id, uploads};
use super::queue::{Report, reports};
use super::status::{Code, Problem};
use super::{Device, KIND, Settings};
use crate::address::Address;
use crate::server::prelude::*;
use crate::server::{ProtocolKind, StoredCommand};
use crate::sync::reading::each_command;
use crate::sync::scope::Patterns;
use crate::sync::trace::as_connection;
use crate::table;

const MAX_REPORTS: usize = 100;
const MAX_LOCAL_PATTERNS: usize = 1024;
const NO_DEVICE: Error = Error::new("ERR the store does not sync: call syncWith first");

pub fn minium_link(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let action = keyword(args[2]);
    let outcome = as_connection(s, s.current, |s| {
        if let (b"start", [url, local @ ..]) = (&*action, &args[3..]) {
            start(s, url, local)?;
        }
        Device::run(s, |device, s| device.obey(s, args, out)).unwrap_or(Err(NO_DEVICE))
    });
    s.effects.replaced = true;
    s.protocols.has_output = true;
    outcome
}

fn start(s: &mut Server, url: &[u8], local: Args) -> Outcome {
    let address = Address::new(url, 0).ok().filter(Address::is_dialable);
    let url = address.ok_or("ERR the server's address must be a URL with no password in it")?.url();
    let has_other_role =
        [ProtocolKind::Hub, ProtocolKind::Shard, ProtocolKind::Cluster, ProtocolKind::Sentinel];
    if s.replication.is_replica || has_other_role.into_iter().any(|kind| s.protocols.has(kind)) {
        return Err(
            "ERR a replica, a shard, a cluster's node or a server of devices cannot be a device too".into()
        );
    } else if local.len() > MAX_LOCAL_PATTERNS {
        return Err("ERR a device can have 1024 local patterns".into());
    }
    let local = Patterns::of(local);
    if !s.protocols.has(KIND) {
        let uploads = uploads(s, &|key| !local.matches(key))?;
        let settings = Settings { id: new_id(s), url, local, user: None, rights: None };
        Device::install(s, settings);
        Device::run(s, |device, s| uploads.into_iter().for_each(|upload| device.enqueue(s, upload)));
        return Ok(());
    }
    let change = |device: &mut Device, s: &mut Server| {
        if device.settings.local != local {
            device.set_local(s, local)?;
        }
        if device.settings.url != url {
            device.settings.url = url;
            device.close_link(s);
        }
        device.store_settings(s);
        Ok(())
    };
    Device::run(s, change).unwrap_or(Err(NO_DEVICE))
}

fn write_report(out: &mut Reply, number: u64, report: &Report) {
    let mut commands = Vec::new();
    _ = each_command(&report.commands, &mut |command, args| {
        commands.push(StoredCommand::new(command, args));
        Ok(())
    });
    out.array(3);
    out.integer(number as i64);
    out.bulk(&report.error);
    out.array(commands.len());
    for words in commands.iter().map(StoredCommand::words) {
        out.array(words.len());
        words.iter().for_each(|word| out.bulk(word));
    }
}

impl Device {
    fn obey(&mut self, s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
        match (&*keyword(args[2]), &args[3..]) {
            (b"start", [_, ..]) => {
                self.problem.take_if(|it| matches!(it.code, Code::Login | Code::OtherUser));
                self.retry(s);
                out.bulk(&self.status_line());
                return Ok(());
            }
            (b"login", [login, credentials @ ..]) => {
                self.answer_login(s, integer(login)? as u64, credentials)?
            }
            (b"retry", []) => self.retry(s),
            (b"confirm", []) => {
                self.tickets += 1;
                self.awaited.push_back((self.tickets, self.queue.next_number() - 1));
                out.array(2);
                out.integer(self.run.into());
                out.integer(self.tickets as i64);
                return Ok(());
            }
            (b"rejected", seen) => {
                for number in seen {
                    self.queue.forget_report(s, integer(number)? as u64);
                }
                out.array(self.queue.reports.min(MAX_REPORTS));
                reports(s).take(MAX_REPORTS).for_each(|(number, report)| write_report(out, number, &report));
                return Ok(());
            }
            (b"recover", [how]) if is(how, "upload") || is(how, "discard") => {
                if !self.is_halted() {
                    return Err("ERR there is nothing to recover from".into());
                } else if s.wait_for_parts(self.missing_parts(s), link_command(), args)? {
                    return Ok(());
                } else if is(how, "upload") {
                    uploads(s, &|key| !self.rules.local.matches(key))?;
                }
                self.start_over(s, None, is(how, "upload"));
                s.changes += 1;
            }
            (b"leave", options @ ([] | [_])) if options.iter().all(|it| is(it, "force")) => {
                if options.is_empty() && self.queue.len() > 0 {
                    return Err("ERR there are pending writes: wait for confirmed(), or force it".into());
                }
                self.leave(s);
                s.changes += 1;
            }
            _ => return Err(Error::SYNTAX),
        }
        out.ok();
        Ok(())
    }

    fn retry(&mut self, s: &mut Server) {
        if self.link.is_none() {
            self.dialling.hurry();
        }
        self.keep_link(s);
    }

    fn answer_login(&mut self, s: &mut Server, login: u64, credentials: Args) -> Outcome {
        let words: Result<&[&[u8]], _> = match credentials {
            [] => Ok(&[]),
            [kind, token] if is(kind, "token") => Ok(&[b"MINIUM", b"TOKEN", token]),
            [kind, [], password] if is(kind, "auth") => Ok(&[b"AUTH", password]),
            [kind, user, password] if is(kind, "auth") => Ok(&[b"AUTH", user, password]),
            [kind, message] if is(kind, "failed") => Err(message),
            _ => return Err(Error::SYNTAX),
        };
        match words {
            _ if !self.dialling.answer(login) => {}
            Ok(words) => self.log_in(s, words),
            // The old token is good for a while yet.
            Err(_) if self.link.is_some() => self.dialling.back_off(s),
            Err(message) => self.fail(s, Problem::new(Code::Login, &String::from_utf8_lossy(message))),
        }
        Ok(())
    }
}

fn link_command() -> &'static table::Command {
    table::find_by_full_name(b"minium|link").expect("a command")
}
