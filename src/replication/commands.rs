//! The commands of replication.

use super::replicas::SyncRequest;
use super::{Failover, Replication};
use crate::address::Address;
use crate::datatypes::blocking::deadline_in_milliseconds;
use crate::server::prelude::*;
use crate::server::{Id, Mode};
use crate::text::element::parse_integer;

fn with(s: &mut Server, action: impl FnOnce(&mut Replication, &mut Server) -> Outcome) -> Outcome {
    Replication::run(s, action).ok_or("ERR a primary's stream cannot run the commands of replication")?
}

fn address(host: &[u8], port: u16) -> Outcome<Address> {
    Address::new(host, port).map_err(|cause| format!("ERR {cause}").into())
}

pub fn replicaof(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    refuse_in_cluster(s, "ERR REPLICAOF not allowed in cluster mode.")?;
    if Replication::of(s).is_some_and(|it| it.failover.is_some()) {
        return Err("ERR REPLICAOF not allowed while failing over.".into());
    }
    if s.protocols.has(crate::server::ProtocolKind::Device) {
        return Err("ERR a store that syncs cannot be a replica too".into());
    }
    let primary = if is(args[1], "no") && is(args[2], "one") {
        None
    } else if s.client().mode.contains(Mode::REPLICA) {
        return Err("ERR Command is not valid when client is a replica.".into());
    } else {
        let port = parse_integer(args[2]).and_then(|port| port.try_into().ok());
        Some(address(args[1], port.ok_or("ERR Invalid master port")?)?)
    };
    with(s, |replication, s| {
        if primary != s.config.replicaof {
            replication.follow(s, primary);
        } else if primary.is_some() {
            replication.reconnect(s);
            out.status("OK Already connected to specified master");
            return Ok(());
        }
        out.ok();
        Ok(())
    })
}

pub use replicaof as slaveof;

pub fn sync(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if s.client().mode.contains(Mode::REPLICA) {
        return Ok(());
    }
    with(s, |replication, s| replication.accept_replica(s, SyncRequest::Old, out))
}

pub fn psync(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if s.client().mode.contains(Mode::REPLICA) {
        return Ok(());
    }
    let (id, next) = (Id::parse(args[1]), integer(args[2])?);
    let is_failover = args.get(3).is_some_and(|word| is(word, "failover"));
    if is_failover {
        refuse_in_cluster(s, "ERR PSYNC FAILOVER not allowed in cluster mode.")?;
        if !s.replication.is_replica {
            return Err("ERR PSYNC FAILOVER can't be sent to a master.".into());
        }
        if id != Some(s.replication.history.id) {
            return Err("ERR PSYNC FAILOVER replid must match my replid.".into());
        }
    }
    let request = match id {
        Some(id) if next > 0 => SyncRequest::From(id, next as u64 - 1),
        _ => SyncRequest::Full,
    };
    with(s, |replication, s| {
        if is_failover {
            replication.follow(s, None);
        }
        replication.accept_replica(s, request, out)
    })
}

/// What a replica reports has no reply, whoever sends it. Through the JavaScript API every call needs one.
fn take_report(s: &mut Server, option: &[u8], rest: Args, out: &mut Reply) -> Outcome {
    let number = |at: usize| rest.get(at).and_then(|word| u64::try_from(parse_integer(word)?).ok());
    if let (b"ack", Some(offset)) = (option, number(0)) {
        let flushed = number(2).filter(|_| is(rest[1], "fack"));
        Replication::run(s, |it, s| it.replica_has_applied(s, offset, flushed));
    }
    if s.client().origin.is_local() || !s.may_block() {
        out.ok();
    }
    Ok(())
}

pub fn replconf(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (pairs, []) = args[1..].as_chunks() else { return Err(Error::SYNTAX) };
    for (index, [name, value]) in pairs.iter().enumerate() {
        let option = keyword(name);
        if matches!(&*option, b"ack" | b"getack") {
            return take_report(s, &option, &args[2 + 2 * index..], out);
        }
        let options = s.client().replica_options.get_or_insert_default();
        match &*option {
            b"listening-port" => options.port = integer(value)?,
            b"ip-address" => options.host = Some(address(value, 0)?.host),
            b"capa" => {
                options.takes_end_mark |= is(value, "eof");
                options.takes_new_id |= is(value, "psync2");
            }
            b"rdb-only" => options.wants_snapshot_only = integer_in(value, 0..=1)? == 1,
            // These are hints that a primary is free to ignore.
            b"version" => {}
            b"rdb-no-compress" | b"rdb-no-checksum" => _ = integer_in(value, 0..=1)?,
            _ => return Err(Error::quoting("ERR Unrecognized REPLCONF option: ", name, "")),
        }
    }
    out.ok();
    Ok(())
}

fn refuse_on_replica(s: &Server, command: &str, rest: &str) -> Outcome {
    let error =
        || format!("ERR {command} cannot be used with replica instances. Please also note that {rest}");
    if s.replication.is_replica { Err(error().into()) } else { Ok(()) }
}

pub fn wait(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let rest = "since Redis 4.0 if a replica is configured to be writable (which is not the default) writes to \
        replicas are just local and are not propagated.";
    refuse_on_replica(s, "WAIT", rest)?;
    let (replicas, deadline) = (integer(args[1])?, deadline_in_milliseconds(s, args[2])?);
    with(s, |it, s| it.await_acknowledgements(s, None, replicas, deadline, out))
}

pub fn waitaof(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let local = integer_in(args[1], 0..=1)?;
    let replicas = at_least(args[2], 0, "ERR value is out of range, must be positive")?;
    let deadline = deadline_in_milliseconds(s, args[3])?;
    refuse_on_replica(s, "WAITAOF", "writes to replicas are just local and are not propagated.")?;
    if local > 0 && !s.saving.enabled {
        return Err("ERR WAITAOF cannot be used when numlocal is set but appendonly is disabled.".into());
    }
    with(s, |it, s| it.await_acknowledgements(s, Some(local), replicas, deadline, out))
}

fn read_failover(s: &mut Server, words: Args) -> Outcome<Failover> {
    let mut failover = Failover { target: None, deadline: None, is_forced: false };
    let mut options = Options(words);
    while let Some(option) = options.keyword() {
        match &*option {
            b"timeout" if failover.deadline.is_none() => {
                let timeout = Some(integer(options.value()?)?).filter(|timeout| *timeout > 0);
                let timeout = timeout.ok_or("ERR FAILOVER timeout must be greater than 0")?;
                failover.deadline = Some(s.keys.now().saturating_add(timeout));
            }
            b"to" if failover.target.is_none() => {
                let (host, port) =
                    (String::from_utf8_lossy(options.value()?).into(), integer(options.value()?)?);
                failover.target = Some(Address { host, port: port.try_into().unwrap_or(0) });
            }
            b"force" if !failover.is_forced => failover.is_forced = true,
            _ => return Err(Error::SYNTAX),
        }
    }
    Ok(failover)
}

pub fn failover(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    refuse_in_cluster(s, "ERR FAILOVER not allowed in cluster mode. Use CLUSTER FAILOVER command instead.")?;
    with(s, |replication, s| start_or_abort_failover(replication, s, args))?;
    out.ok();
    Ok(())
}

fn start_or_abort_failover(replication: &mut Replication, s: &mut Server, args: Args) -> Outcome {
    if args.len() == 2 && is(args[1], "abort") {
        replication.failover.as_ref().ok_or("ERR No failover in progress.")?;
        replication.abort_failover(s);
        return Ok(());
    }
    let failover = read_failover(s, &args[1..])?;
    let is_vague = failover.deadline.is_none() || failover.target.is_none();
    let refusals = [
        (replication.failover.is_some(), "ERR FAILOVER already in progress."),
        (s.replication.is_replica, "ERR FAILOVER is not valid when server is a replica."),
        (replication.replicas.is_empty(), "ERR FAILOVER requires connected replicas."),
        (
            failover.is_forced && is_vague,
            "ERR FAILOVER with force option requires both a timeout and target HOST and IP.",
        ),
    ];
    if let Some((_, refusal)) = refusals.into_iter().find(|(applies, _)| *applies) {
        return Err(refusal.into());
    }
    replication.start_failover(s, failover)
}
