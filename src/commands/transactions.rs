//! MULTI, EXEC and WATCH.

use super::prelude::*;
use crate::server::Mode;
use crate::server::acl::{Context, Reason};

fn in_multi(s: &mut Server) -> bool {
    s.client().mode.contains(Mode::MULTI)
}

pub fn multi(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if in_multi(s) {
        return Err("ERR MULTI calls can not be nested".into());
    }
    s.client().mode.insert(Mode::MULTI);
    out.ok();
    Ok(())
}

fn no_longer_allowed(reason: Reason) -> Error {
    let lead = b"NOPERM ACLs rules changed between the moment the transaction was accumulated and the EXEC \
        call. This command is no longer allowed for the following reason: no permission to ";
    let action = match reason {
        Reason::Key => "touch the specified keys",
        Reason::Channel => "access one of the channels used as arguments",
        _ => "execute the command or subcommand",
    };
    Error::join(&[lead, action.as_bytes()])
}

pub fn exec(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if !in_multi(s) {
        return Err("ERR EXEC without MULTI".into());
    }
    let unchanged = s.watch_holds();
    let transaction = s.take_transaction(s.current);
    if transaction.failed {
        return Err("EXECABORT Transaction discarded because of previous errors.".into());
    }
    if !unchanged {
        out.null_array();
        return Ok(());
    }
    out.array(transaction.commands.len());
    for queued in &transaction.commands {
        let words = queued.words();
        match s.check_permission(queued.command, &words, Context::Multi) {
            Ok(()) => s.call_nested(queued.command, &words, out),
            Err(denial) => s.reply_error(&no_longer_allowed(denial.reason), out),
        }
    }
    Ok(())
}

pub fn discard(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if !in_multi(s) {
        return Err("ERR DISCARD without MULTI".into());
    }
    s.take_transaction(s.current);
    out.ok();
    Ok(())
}

pub fn watch(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if in_multi(s) {
        return Err("ERR WATCH inside MULTI is not allowed".into());
    }
    args[1..].iter().for_each(|key| s.watch(key));
    out.ok();
    Ok(())
}

pub fn unwatch(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.unwatch(s.current);
    out.ok();
    Ok(())
}
