//! EVAL, EVALSHA, SCRIPT and MINIUM END-SCRIPT.

pub use {eval as eval_ro, evalsha as evalsha_ro};

use super::{Scripting, announce, is_flush_mode, key_count};
use crate::script::Kind;
use crate::server::prelude::*;
pub use crate::table::write_help as script_help;

const NO_SCRIPT: Error = Error::new("NOSCRIPT No matching script. Please use EVAL.");

pub fn eval(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (scripting, command) = announce(s, args)?;
    let key_count = key_count(integer(args[2])?, args)?;
    let script = scripting.cache_script(s, args[1], false)?;
    scripting.cache.borrow().note_sender(s, &script);
    scripting.start_script(s, command, script, args, key_count, out)
}

pub fn evalsha(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (scripting, command) = announce(s, args)?;
    if args[1].len() != 40 {
        return Err(NO_SCRIPT);
    }
    let key_count = key_count(integer(args[2])?, args)?;
    if scripting.cache.borrow().hides(s, args[1]) {
        return Err(NO_SCRIPT);
    }
    let script = scripting.cache.borrow_mut().fetch(args[1]).ok_or(NO_SCRIPT)?;
    scripting.start_script(s, command, script, args, key_count, out)
}

pub fn script_load(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let scripting = Scripting::of(s);
    scripting.require_lua()?;
    // A user with a token cannot fill the cache for good.
    let pins = s.client().grant().is_none();
    let script = scripting.cache_script(s, args[2], pins)?;
    scripting.cache.borrow().note_sender(s, &script);
    out.bulk(&script.name);
    scripting.store_if_due(s);
    Ok(())
}

pub fn script_exists(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    out.array(args.len() - 2);
    let scripting = Scripting::of(s);
    for digest in &args[2..] {
        let cache = scripting.cache.borrow();
        out.flag(cache.get(digest).is_some() && !cache.hides(s, digest));
    }
    Ok(())
}

pub fn script_flush(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 3 || !args[2..].iter().all(|mode| is_flush_mode(mode)) {
        return Err("ERR SCRIPT FLUSH only support SYNC|ASYNC option".into());
    }
    let scripting = Scripting::of(s);
    scripting.flush_scripts();
    scripting.store_if_due(s);
    out.ok();
    Ok(())
}

pub fn script_kill(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    Scripting::of(s).kill(Kind::Eval).map(|()| out.ok())
}

pub fn minium_end_script(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    Scripting::of(s).kill_whatever_runs().map(|()| out.ok())
}

pub fn script_debug(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match &*keyword(args[2]) {
        b"no" => out.ok(),
        b"yes" | b"sync" => return Err("ERR Minium has no Lua debugger".into()),
        _ => return Err("ERR Use SCRIPT DEBUG YES/SYNC/NO".into()),
    }
    Ok(())
}
