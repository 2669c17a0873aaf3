//! Describing connections, and ending those that fit a description.

use std::io::Write;

use crate::commands::prelude::*;
use crate::resp::Protocol;
use crate::server::{Client, Handle, Mode};
use crate::types::element::parse_integer;

fn flag_letters(client: &Client) -> Vec<u8> {
    let (mode, tracking) = (client.mode, &client.tracking);
    let flags = [
        (mode.contains(Mode::MONITOR), b'O'),
        (mode.contains(Mode::SUBSCRIBED), b'P'),
        (mode.contains(Mode::MULTI), b'x'),
        (client.block.is_some(), b'b'),
        (mode.contains(Mode::TRACKING), b't'),
        (tracking.redirect_broken, b'R'),
        (tracking.broadcast, b'B'),
        (mode.contains(Mode::WATCH_BROKEN), b'd'),
        (client.closing, b'c'),
        (mode.contains(Mode::NO_EVICT), b'e'),
        (mode.contains(Mode::NO_TOUCH), b'T'),
    ];
    let letters: Vec<u8> = flags.into_iter().filter_map(|(set, letter)| set.then_some(letter)).collect();
    if letters.is_empty() { b"N".into() } else { letters }
}

/// One line of CLIENT LIST, without its end.
pub fn describe_client(s: &mut Server, handle: Handle) -> Vec<u8> {
    let (now, client, mut line) = (s.keys.now(), &s.clients[handle], Vec::new());
    let mut texts = |fields: &[(&str, &[u8])], numbers: &[(&str, i64)]| {
        fields.iter().for_each(|(name, text)| line.extend([b" ", name.as_bytes(), b"=", text].concat()));
        numbers.iter().for_each(|(name, number)| _ = write!(line, " {name}={number}"));
    };
    let [channels, patterns, shards] = client.subscriptions.each_ref().map(|names| names.len() as i64);
    let queued =
        if client.mode.contains(Mode::MULTI) { client.transaction.commands.len() as i64 } else { -1 };
    let (input, output, transaction) = (&client.input, client.outbox.len(), client.transaction.bytes);
    texts(&[], &[("id", client.id as i64)]);
    texts(
        &[("addr", client.origin.peer().as_bytes()), ("laddr", client.origin.local().as_bytes())],
        &[("fd", handle.0.into())],
    );
    texts(
        &[("name", &client.name)],
        &[("age", (now - client.created) / 1000), ("idle", (now - client.last_active) / 1000)],
    );
    texts(
        &[("flags", &flag_letters(client))],
        &[
            ("db", client.database as i64),
            ("sub", channels),
            ("psub", patterns),
            ("ssub", shards),
            ("multi", queued),
            ("watch", client.watched.len() as i64),
            ("qbuf", (input.len() - client.input_start.min(input.len())) as i64),
            ("qbuf-free", (input.capacity() - input.len()) as i64),
            ("argv-mem", 0),
            ("multi-mem", transaction as i64),
            ("rbs", 0),
            ("rbp", 0),
            ("obl", 0),
            ("oll", (output > 0).into()),
            ("omem", output as i64),
            ("tot-mem", (size_of::<Client>() + input.capacity() + output + transaction) as i64),
        ],
    );
    let command = client.last_command.map_or("NULL", |command| command.name).as_bytes();
    let events: &[u8] = if client.congested { b"rw" } else { b"r" };
    texts(
        &[("events", events), ("cmd", command), ("user", b"default")],
        &[("redir", client.redirection()), ("resp", if client.protocol == Protocol::Resp3 { 3 } else { 2 })],
    );
    texts(&[("lib-name", &client.library_name), ("lib-ver", &client.library_version)], &[]);
    line.split_off(1)
}

fn write_list(s: &mut Server, handles: Vec<Handle>, out: &mut Reply) -> Outcome {
    let lines = handles.into_iter().flat_map(|handle| describe_client(s, handle).into_iter().chain(*b"\n"));
    out.verbatim(&lines.collect::<Vec<u8>>());
    Ok(())
}

pub fn client_info(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    write_list(s, vec![s.current], out)
}

fn type_test(name: &[u8]) -> Outcome<fn(&Client) -> bool> {
    Ok(match &*keyword(name) {
        b"normal" => |client| !client.mode.contains(Mode::SUBSCRIBED),
        b"pubsub" => |client| client.mode.contains(Mode::SUBSCRIBED),
        b"master" | b"replica" | b"slave" => |_| false,
        _ => return Err(Error::quoting("ERR Unknown client type '", name, "'")),
    })
}

pub fn client_list(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let handles = match &args[2..] {
        [] => s.clients.matching(|_| true),
        [option, name] if is(option, "type") => s.clients.matching(type_test(name)?),
        [option, ids @ ..] if is(option, "id") && !ids.is_empty() => {
            let ids: Option<Vec<_>> = ids.iter().map(|id| parse_integer(id)).collect();
            let with_id = |id: i64| s.clients.matching(|client| client.id == id as u64);
            ids.ok_or("ERR Invalid client ID")?.into_iter().flat_map(with_id).collect()
        }
        _ => return Err(Error::SYNTAX),
    };
    write_list(s, handles, out)
}

/// A filter that is given twice keeps its last value.
#[derive(Default)]
struct Filter<'a> {
    id: Option<u64>,
    of_type: Option<fn(&Client) -> bool>,
    peer: Option<&'a [u8]>,
    local: Option<&'a [u8]>,
    created_by: Option<i64>,
    spared: Option<u64>,
}

impl<'a> Filter<'a> {
    fn parse(s: &mut Server, words: Args<'a>) -> Outcome<Self> {
        let own_id = s.client().id;
        let (mut filter, mut options) = (Self { spared: Some(own_id), ..Self::default() }, Options(words));
        while let Some(option) = options.keyword() {
            let value = options.value()?;
            match &*option {
                b"id" => {
                    filter.id = Some(at_least(value, 1, "ERR client-id should be greater than 0")? as u64)
                }
                b"type" => filter.of_type = Some(type_test(value)?),
                b"addr" => filter.peer = Some(value),
                b"laddr" => filter.local = Some(value),
                b"user" if value == b"default" => {}
                b"user" => return Err(Error::quoting("ERR No such user '", value, "'")),
                b"skipme" if is(value, "yes") || is(value, "no") => {
                    filter.spared = is(value, "yes").then_some(own_id)
                }
                b"maxage" => {
                    parse_integer(value).ok_or("ERR maxage is not an integer or out of range")?;
                    let seconds = at_least(value, 1, "ERR maxage should be greater than 0")?;
                    filter.created_by = Some(s.keys.now().saturating_sub(seconds.saturating_mul(1000)));
                }
                _ => return Err(Error::SYNTAX),
            }
        }
        Ok(filter)
    }

    fn accepts(&self, client: &Client) -> bool {
        self.id.is_none_or(|id| client.id == id)
            && self.of_type.is_none_or(|test| test(client))
            && self.peer.is_none_or(|peer| peer == client.origin.peer().as_bytes())
            && self.local.is_none_or(|local| local == client.origin.local().as_bytes())
            && self.created_by.is_none_or(|moment| client.created <= moment)
            && self.spared != Some(client.id)
            && !client.closing
    }
}

pub fn client_kill(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let by_address = args.len() == 3;
    let filter = if by_address {
        Filter { peer: Some(args[2]), ..Filter::default() }
    } else {
        Filter::parse(s, &args[2..])?
    };
    let victims = s.clients.matching(|client| filter.accepts(client));
    victims.iter().for_each(|victim| s.close(*victim));
    match by_address {
        true if victims.is_empty() => return Err("ERR No such client".into()),
        true => out.ok(),
        false => out.count(victims.len()),
    }
    Ok(())
}
