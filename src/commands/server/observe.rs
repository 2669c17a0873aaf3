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
    s.slow_log.write(if count == -1 { usize::MAX } else { saturated(count) }, out);
    Ok(())
}

pub fn slowlog_len(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.count(s.slow_log.count());
    Ok(())
}

pub fn slowlog_reset(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.slow_log.clear();
    out.ok();
    Ok(())
}
