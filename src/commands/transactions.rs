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
    let unchanged = watch_holds(s);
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
    for key in &args[1..] {
        watch_key(s, key);
    }
    out.ok();
    Ok(())
}

pub fn unwatch(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.watched.unwatch(&mut s.clients, s.current);
    out.ok();
    Ok(())
}

/// Whether nothing that the current connection watches has changed or expired.
fn watch_holds(s: &mut Server) -> bool {
    for (database, key) in s.client().watched.clone() {
        s.keys.within(database, |keys| keys.contains(&key));
    }
    s.report_notices();
    !s.client().mode.contains(Mode::WATCH_BROKEN) && s.watched_searches_hold()
}

fn watch_key(s: &mut Server, key: &[u8]) {
    // A key that has expired already goes now, so that its going does not count as a change.
    s.keys.contains(key);
    s.report_notices();
    let (database, handle) = (s.keys.selected, s.current);
    if !s.watched.of_mut(database).has(key, handle) {
        s.watched.of_mut(database).add(key, handle);
        s.client().watched.push((database, key.into()));
    }
}
