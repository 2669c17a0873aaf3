//! Opening, naming and ending a connection.

use crate::commands::modules;
use crate::resp::{Protocol, until_nul};
use crate::server::Mode;
use crate::server::acl::DEFAULT_USER;
use crate::server::prelude::*;
use crate::table::REDIS_VERSION;
use crate::text::element::parse_integer;

pub fn ping(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match args {
        [_] | [_, _] if s.client().mode.contains(Mode::SUBSCRIBED) && !out.is_resp3() => {
            out.array(2);
            out.text("pong");
            out.bulk(args.get(1).copied().unwrap_or_default());
        }
        [_] => out.status("PONG"),
        [_, message] => out.bulk(message),
        _ => return Err(Error::arity("ping")),
    }
    Ok(())
}

pub fn echo(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    out.bulk(args[1]);
    Ok(())
}

pub fn select(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if database_number(args[1])? != 0 {
        refuse_in_cluster(s, "ERR SELECT is not allowed in cluster mode")?;
    }
    s.keys.selected = existing_database(s, database_number(args[1])?)?;
    s.client().database = s.keys.selected;
    out.ok();
    Ok(())
}

pub fn quit(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.client().closing = true;
    out.ok();
    Ok(())
}

pub fn reset(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if s.client().mode.contains(Mode::REPLICA) {
        return Err("ERR can only reset normal client connections".into());
    }
    s.reset(s.current);
    out.status("RESET");
    Ok(())
}

pub fn auth(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match args {
        [_, _] if s.acl.default_user().no_password => {
            return Err("ERR AUTH <password> called without any password configured for the default user. \
                Are you sure your configuration is correct?"
                .into());
        }
        [_, password] => s.log_in(args[0], DEFAULT_USER, password)?,
        [_, user, password] => s.log_in(args[0], user, password)?,
        _ => return Err(Error::SYNTAX),
    }
    out.ok();
    Ok(())
}

/// CLIENT LIST separates its fields with spaces and its lines with newlines.
fn is_one_word(text: &[u8]) -> bool {
    until_nul(text).iter().all(u8::is_ascii_graphic)
}

fn valid_name(name: &[u8]) -> Outcome<Vec<u8>> {
    let error = "ERR Client names cannot contain spaces, newlines or special characters.";
    is_one_word(name).then(|| name.to_vec()).ok_or(error.into())
}

pub fn hello(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let protocol = match args.get(1).map(|version| parse_integer(version)) {
        None => out.protocol,
        Some(Some(2)) => Protocol::Resp2,
        Some(Some(3)) => Protocol::Resp3,
        Some(Some(_)) => return Err("NOPROTO unsupported protocol version".into()),
        Some(None) => return Err("ERR Protocol version is not an integer or out of range".into()),
    };
    let (mut credentials, mut name) = (None, None);
    let mut options = args.get(2..).unwrap_or_default();
    loop {
        options = match options {
            [] => break,
            [option, user, password, rest @ ..] if is(option, "auth") => {
                credentials = Some((user, password));
                rest
            }
            [option, given, rest @ ..] if is(option, "setname") => {
                name = Some(valid_name(given)?);
                rest
            }
            [option, ..] => return Err(Error::quoting("ERR Syntax error in HELLO option '", option, "'")),
        };
    }
    if let Some((user, password)) = credentials {
        s.log_in(args[0], user, password)?;
    }
    if s.needs_password(s.current) {
        return Err(
            "NOAUTH HELLO must be called with the client already authenticated, otherwise the HELLO \
            <proto> AUTH <user> <pass> option can be used to authenticate the client and select the RESP \
            protocol version at the same time"
                .into(),
        );
    }
    let mode = s.mode_name();
    let role = if s.replication.is_replica { "replica" } else { "master" };
    let client = s.client();
    if let Some(name) = name {
        client.name = name;
    }
    (client.protocol, out.protocol) = (protocol, protocol);

    out.map(7);
    ["server", "redis", "version", REDIS_VERSION, "proto"].iter().for_each(|word| out.text(word));
    out.integer(if out.is_resp3() { 3 } else { 2 });
    out.text("id");
    out.integer(client.id as i64);
    ["mode", mode, "role", role, "modules"].iter().for_each(|word| out.text(word));
    modules::write_list(out);
    Ok(())
}

pub fn client_id(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.integer(s.client().id as i64);
    Ok(())
}

pub fn client_setname(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    s.client().name = valid_name(args[2])?;
    out.ok();
    Ok(())
}

pub fn client_getname(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    match &s.client().name[..] {
        [] => out.null(),
        name => out.bulk(name),
    }
    Ok(())
}

pub fn client_setinfo(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let field = match &*keyword(args[2]) {
        b"lib-name" => &mut s.client().library_name,
        b"lib-ver" => &mut s.client().library_version,
        _ => return Err(Error::quoting("ERR Unrecognized option '", args[2], "'")),
    };
    if !is_one_word(args[3]) {
        return Err(Error::quoting(
            "ERR ",
            args[2],
            " cannot contain spaces, newlines or special characters.",
        ));
    }
    *field = until_nul(args[3]).to_vec();
    out.ok();
    Ok(())
}
