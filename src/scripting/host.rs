//! Serving what a script asks of the store.

use super::running::Run;
use crate::parts::Parts;
use crate::resp::{Args, Error, Outcome, Reply};
use crate::script::{Host, Request, ScriptFlags};
use crate::server::acl::Context;
use crate::server::admission::{check_arity, resolve};
use crate::server::{Caller, Server};
use crate::table::{self, Command, Flags, Traits};
use crate::{memory, work};

/// What a command that Redis does not rate as fast counts for besides.
const WORK_OF_SLOW_COMMAND: u64 = 256;

fn find(s: &Server, words: Args) -> Option<&'static Command> {
    resolve(table::find(words[0]), words).ok().filter(|command| !s.is_disabled_for(s.current, command))
}

/// The store, as one script sees it.
pub(super) struct Store<'a> {
    pub s: &'a mut Server,
    pub run: &'a mut Run,
    pub may_lack_parts: bool,
}

impl Store<'_> {
    fn admit_from_script(&mut self, command: &Command, words: Args) -> Outcome {
        check_arity(command, words)
            .map_err(|_| "ERR Wrong number of args calling Redis command from script")?;
        if command.flags.contains(Flags::NOSCRIPT) {
            return Err("ERR This Redis command is not allowed from script".into());
        }
        self.s.check_permission(command, words, Context::Lua).map_err(|denial| {
            let cause = denial.message(self.s.client().user_name(), command, words);
            Error::join(&[b"ERR ACL failure in script: ", &cause])
        })?;
        if let Some(guard) = self.s.guard() {
            guard.charge_script(self.s, command, words)?;
        }
        let run = &mut *self.run;
        let writes = command.flags.contains(Flags::WRITE);
        if run.is_read_only && (writes || command.has(Traits::MAY_REPLICATE)) {
            return Err("ERR Write commands are not allowed from read-only scripts.".into());
        }
        let may_cross_slots =
            run.script.flags.is_none_or(|flags| flags.contains(ScriptFlags::ALLOW_CROSS_SLOT_KEYS));

        // A script that has begun to write goes on, whatever has become of the replicas.
        if !run.has_written {
            self.s.check_role(command.flags)?;
        }
        self.s.check_keys(command, words, Caller::Script { may_cross_slots })?;
        if run.lacks_room && !run.has_written && command.flags.contains(Flags::DENYOOM) {
            return Err(self.s.lack_of_room());
        }
        run.has_written |= writes;
        Ok(())
    }

    /// Returns the work that it has counted, or that of its time if that is more.
    fn call_from_script(&mut self, words: Args, out: &mut Reply) -> u64 {
        let Some(command) = find(self.s, words) else {
            self.s.reply_error(&"ERR Unknown Redis command called from script".into(), out);
            return 0;
        };
        if let Err(error) = self.admit_from_script(command, words) {
            self.s.stats.of(command).rejected += 1;
            self.s.reply_error(&error, out);
            return 0;
        }
        let time_before = self.s.stats.of(command).measured_microseconds;
        let work_before = work::done();
        self.s.call_nested(command, words, out);
        let surcharge = if command.flags.contains(Flags::FAST) { 0 } else { WORK_OF_SLOW_COMMAND };
        let microseconds = self.s.stats.of(command).measured_microseconds - time_before;
        surcharge + (work::done() - work_before).max(microseconds * work::PER_MICROSECOND)
    }

    fn is_permitted(&mut self, words: Args) -> Outcome<bool> {
        let command = find(self.s, words).ok_or("ERR Invalid command passed to redis.acl_check_cmd()")?;
        check_arity(command, words).map_err(|_| "ERR Wrong number of args for redis.acl_check_cmd()")?;
        Ok(self
            .s
            .client()
            .user
            .as_ref()
            .is_none_or(|user| user.check_in(Context::Lua, command, words).is_ok()))
    }
}

impl Host for Store<'_> {
    #[inline]
    fn is_ready(&mut self, _: Request, words: Args) -> bool {
        if !self.may_lack_parts {
            return true;
        }
        let missing =
            words.first().and_then(|_| find(self.s, words)).map(|it| self.s.missing_parts(it, words));
        !missing.is_some_and(Parts::are_awaited)
    }

    fn serve(&mut self, request: Request, words: Args, out: &mut Reply) -> Result<u64, &'static str> {
        if memory::used() > self.run.memory_ceiling {
            return Err("the script and its writes used more memory than their limit");
        }
        match request {
            Request::Command(protocol) => {
                out.protocol = protocol;
                return Ok(self.call_from_script(words, out));
            }
            Request::Microseconds => out.integer(self.s.keys.clock.microseconds() as i64),
            Request::Permission => match self.is_permitted(words) {
                Ok(is_permitted) => out.flag(is_permitted),
                Err(error) => out.error(&error.0),
            },
        }
        Ok(0)
    }

    fn note_error(&mut self, uncounted: Option<&[u8]>) {
        if let Some(message) = uncounted {
            self.s.stats.count_error(message);
        }
        self.run.has_failed = true;
    }
}
