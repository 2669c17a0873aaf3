//! Asking for snapshots, and ending the store.

use crate::server::Block;
use crate::server::prelude::*;

/// A snapshot also replaces the log, so saving and rewriting are one job. One that is asked for while
/// another runs follows it, because the running one is of older data.
/// Returns what to wait for, unless it is done already.
fn request_snapshot(s: &mut Server) -> Outcome<Option<u64>> {
    if s.is_upgrading() {
        return Err("ERR nothing is saved until the upgrade has ended".into());
    }
    if s.saving.enabled {
        return Ok(Some(s.saving.request()));
    }
    // A store that was opened on storage has stopped saving for a reason.
    if !s.config.simulate_saves || s.config.appendonly {
        return Err("ERR this store is in memory only, so there is nowhere to save it".into());
    }
    s.saving.snapshot_started();
    s.snapshot_finished();
    Ok(None)
}

pub fn save(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    match request_snapshot(s)? {
        Some(awaited) => s.set_block(s.current, Block::Save(awaited)),
        None => out.ok(),
    }
    Ok(())
}

pub fn bgsave(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 2 || args.get(1).is_some_and(|option| !is(option, "schedule")) {
        return Err(Error::SYNTAX);
    }
    request_snapshot(s)?;
    out.status(if s.saving.running { "Background saving scheduled" } else { "Background saving started" });
    Ok(())
}

pub fn bgrewriteaof(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    request_snapshot(s)?;
    out.status(match s.saving.running {
        true => "Background append only file rewriting scheduled",
        false => "Background append only file rewriting started",
    });
    Ok(())
}

pub fn lastsave(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.integer(s.saving.last_save);
    Ok(())
}

/// The log has every write, so no option changes what is kept.
pub fn shutdown(s: &mut Server, args: Args, _: &mut Reply) -> Outcome {
    let given = |option: &str| args[1..].iter().any(|word| is(word, option));
    let known =
        |word: &&[u8]| ["nosave", "save", "now", "force", "abort"].iter().any(|option| is(word, option));
    if !args[1..].iter().all(known) || given("save") && given("nosave") || given("abort") && args.len() > 2 {
        return Err(Error::SYNTAX);
    }
    if given("abort") {
        return Err("ERR No shutdown in progress.".into());
    }
    if !given("nosave") {
        s.refuse_if_busy()?;
    }
    s.shut_down();
    s.client().closing = true;
    Ok(())
}
