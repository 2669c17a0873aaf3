//! Commands on whole databases.

use crate::data::Listing;
use crate::server::prelude::*;

pub fn dbsize(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if let Some(outcome) = s.list_own_keys(Listing::Count, args, out) {
        return outcome;
    }
    // A pause promises data that stands still.
    out.count(if s.keys.paused { s.keys.database().table().len() } else { s.keys.live_len() });
    Ok(())
}

fn flush(s: &mut Server, args: Args, out: &mut Reply, databases: std::ops::Range<usize>) -> Outcome {
    let lazily = match args {
        [_] => s.config.lazy_user_flush,
        [_, mode] if is(mode, "sync") || is(mode, "async") => is(mode, "async"),
        _ => return Err(Error::SYNTAX),
    };
    s.flush(databases, lazily);
    // Only who spells it out waits for all of the memory.
    if args.len() > 1 && !lazily {
        s.keys.garbage.free(usize::MAX);
    }
    out.ok();
    Ok(())
}

pub fn flushdb(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    flush(s, args, out, s.keys.selected..s.keys.selected + 1)
}

pub fn flushall(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    flush(s, args, out, 0..s.keys.databases().len())
}

pub fn swapdb(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    refuse_in_cluster(s, "ERR SWAPDB is not allowed in cluster mode")?;
    let first = database_number(args[1]).map_err(|_| "ERR invalid first DB index")?;
    let second = database_number(args[2]).map_err(|_| "ERR invalid second DB index")?;
    s.swap_databases(existing_database(s, first)?, existing_database(s, second)?);
    out.ok();
    Ok(())
}
