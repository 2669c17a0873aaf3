//! Pausing, unblocking and silencing connections.

use crate::datatypes::blocking::deadline_in_milliseconds;
use crate::server::prelude::*;
use crate::server::{Block, Client, Mode};

pub fn client_pause(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let all = match args[3..] {
        [] => true,
        [scope] if is(scope, "all") || is(scope, "write") => is(scope, "all"),
        [_] => return Err("ERR CLIENT PAUSE mode must be WRITE or ALL".into()),
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let until = deadline_in_milliseconds(s, args[2])?;
    s.pause_until(until.unwrap_or(0), all);
    out.ok();
    Ok(())
}

pub fn client_unpause(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if let Some(pause) = &mut s.pause {
        pause.until = 0;
    }
    out.ok();
    Ok(())
}

pub fn client_unblock(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let with_error = match args[3..] {
        [] => false,
        [reason] if is(reason, "error") || is(reason, "timeout") => is(reason, "error"),
        [_] => return Err("ERR CLIENT UNBLOCK reason should be TIMEOUT or ERROR".into()),
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let id = integer(args[2])? as u64;
    let is_it = |client: &Client| client.id == id || client.waits_for == Some(id);
    let may_end = |block: &Block| matches!(block, Block::Keys(_) | Block::Acknowledgements(_));
    let blocked = s.clients.matching(|it| is_it(it) && it.block.as_deref().is_some_and(may_end));
    for handle in &blocked {
        match s.clients[*handle].block.as_deref() {
            _ if with_error => {
                let error = b"UNBLOCKED client unblocked via CLIENT UNBLOCK";
                if let Some(command) = s.clients[*handle].last_command {
                    s.stats.of(command).failed += 1;
                }
                s.stats.count_error(error);
                s.unblock(*handle, |out| out.error(error));
            }
            Some(Block::Keys(_)) => s.unblock(*handle, Reply::null_array),
            _ => s.end_wait(*handle),
        }
    }
    out.flag(!blocked.is_empty());
    Ok(())
}

pub fn client_reply(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (nested, client) = (!s.may_block(), s.client());
    let choice = keyword(args[2]);
    match &*choice {
        b"on" => client.mode.remove(Mode::REPLY_OFF | Mode::REPLY_SKIP),
        b"off" | b"skip" if client.origin.is_local() || nested => {
            return Err(
                "ERR replies cannot be turned off in a transaction or through the JavaScript API".into()
            );
        }
        b"off" => client.mode.insert(Mode::REPLY_OFF),
        b"skip" if client.mode.contains(Mode::REPLY_OFF) => {}
        b"skip" => client.mode.insert(Mode::REPLY_SKIP | Mode::REPLY_SKIP_NEXT),
        _ => return Err(Error::SYNTAX),
    }
    out.ok();
    Ok(())
}

fn switch(s: &mut Server, args: Args, out: &mut Reply, mode: Mode) -> Outcome {
    s.client().mode.set(mode, on_or_off(args[2])?);
    out.ok();
    Ok(())
}

pub fn client_no_evict(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    switch(s, args, out, Mode::NO_EVICT)
}

pub fn client_no_touch(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    switch(s, args, out, Mode::NO_TOUCH)
}
