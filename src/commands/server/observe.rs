//! MONITOR and the slow log.

use crate::server::Mode;
use crate::server::prelude::*;
pub use crate::table::write_help as slowlog_help;

pub fn monitor(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if !s.may_block() {
        return Err("ERR MONITOR isn't allowed for DENY BLOCKING client".into());
    }
    if !s.client().mode.contains(Mode::MONITOR) {
        s.client().mode.insert(Mode::MONITOR);
        s.monitors.add(s.current);
        out.ok();
    }
    Ok(())
}

pub fn slowlog_get(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let count = match args[2..] {
        [] => 10,
        [count] => at_least(count, -1, "ERR count should be greater than or equal to -1")?,
        _ => return Err(Error::subcommand_syntax(args)),
    };
    let entries = s.slow_log.entries.iter().take(if count == -1 { usize::MAX } else { saturated(count) });
    out.array(entries.len());
    for entry in entries {
        out.array(6);
        [entry.id as i64, entry.at, entry.microseconds as i64]
            .into_iter()
            .for_each(|number| out.integer(number));
        out.array(entry.words.len());
        entry.words.iter().for_each(|word| out.bulk(word));
        out.text(&entry.peer);
        out.bulk(&entry.client_name);
    }
    Ok(())
}

pub fn slowlog_len(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.count(s.slow_log.entries.len());
    Ok(())
}

pub fn slowlog_reset(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.slow_log.entries.clear();
    out.ok();
    Ok(())
}
