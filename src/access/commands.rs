//! MINIUM TOKEN.

use super::Access;
use super::logins::REFUSED;
use crate::server::admission::resolve;
use crate::server::prelude::*;
use crate::table;

pub fn minium_token(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    // A password is never shown to the hook. A connection that has a token's user stays that user's.
    if let Some((user, password)) = s.owner_of_password(args[2]).filter(|_| s.guard().is_none()) {
        s.log_in(args[0], user, password)?;
        out.integer(-1);
        return Ok(());
    }
    let (Some(access), Ok(token)) = (Access::of(s), str::from_utf8(args[2])) else {
        s.log_refused_token();
        return Err(REFUSED);
    };
    if s.client().origin.is_local() {
        return Err("ERR only a connection from outside can log in with a token".into());
    }
    let command = resolve(table::find(args[0]), args)?;
    match access.answer_about(s, token) {
        Some(answer) => out.integer(access.log_in(s, token, answer)?),
        None => access.put_off(s, command, args),
    }
    Ok(())
}
