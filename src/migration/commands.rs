//! Moving keys to another server.

use super::Request;
use crate::address::Address;
use crate::server::prelude::*;

const DEFAULT_TIMEOUT_MS: i64 = 1000;

pub fn migrate(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (mut keeps, mut replaces) = (false, false);
    let mut login = <[&[u8]; 2]>::default();
    let mut keys = &args[3..4];
    let mut options = Options(&args[6..]);
    while let Some(option) = options.keyword() {
        match &*option {
            b"copy" => keeps = true,
            b"replace" => replaces = true,
            b"auth" => login[1] = options.value()?,
            b"auth2" => login = [options.value()?, options.value()?],
            b"keys" if args[3].is_empty() => keys = std::mem::take(&mut options.0),
            b"keys" => {
                return Err(
                    "ERR When using MIGRATE KEYS option, the key argument must be set to the empty string"
                        .into(),
                );
            }
            _ => return Err(Error::SYNTAX),
        }
    }
    let (timeout, database) = (integer(args[5])?, integer(args[4])?);
    let keys: Vec<_> = keys.iter().copied().filter(|key| s.keys.read(key).is_some()).collect();
    if keys.is_empty() {
        out.status("NOKEY");
        return Ok(());
    }
    if !s.may_block() {
        return Err("ERR MIGRATE cannot wait for its target inside a transaction or a script".into());
    }
    let port = integer_in(args[2], 0..=u16::MAX.into())? as u16;
    let address = Address::new(args[1], port).map_err(|cause| format!("ERR {cause}"))?;
    let to = (address.url(), login.map(Vec::from));
    let timeout = if timeout > 0 { timeout } else { DEFAULT_TIMEOUT_MS };
    super::start(s, Request { to, database, keys, timeout, keeps, replaces });
    Ok(())
}
