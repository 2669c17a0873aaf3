//! MULTI, EXEC and WATCH.

use crate::server::Mode;
use crate::server::prelude::*;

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
    s.run_queued(transaction.commands.into_iter(), out);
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
    s.watched.unwatch(&mut s.clients, s.current);
    out.ok();
    Ok(())
}
