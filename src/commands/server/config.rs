//! Reading and changing parameters.

use crate::memory;
use crate::server::acl::User;
use crate::server::config::{Access, Parameter};
use crate::server::prelude::*;
pub use crate::table::write_help as config_help;
use crate::types::glob;

pub fn config_get(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (items, mut pairs) = (out.defer(), 0);
    for parameter in Parameter::all() {
        for name in parameter.names.split(' ') {
            if let Some(pattern) = args[2..].iter().find(|it| glob::matches(it, name.as_bytes(), true)) {
                out.bulk(if is(pattern, name) { pattern } else { name.as_bytes() });
                out.bulk(&parameter.get(&mut s.config));
                pairs += 1;
            }
        }
    }
    out.resolve(items, |out| out.map(pairs));
    Ok(())
}

fn set_failed(name: &[u8], cause: &str) -> Error {
    Error::quoting("ERR CONFIG SET failed (possibly related to argument '", name, &["') - ", cause].concat())
}

/// Either every parameter changes or none does.
pub fn config_set(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (pairs, []) = args[2..].as_chunks() else { return Err(Error::SYNTAX) };
    let mut parameters: Vec<Parameter> = Vec::new();
    for [name, _] in pairs {
        let unknown =
            || Error::quoting("ERR Unknown option or number of arguments for CONFIG SET - '", name, "'");
        let parameter = Parameter::find(name).ok_or_else(unknown)?;
        match parameter.access {
            Access::Live => {}
            Access::Protected => return Err(set_failed(name, "can't set protected config")),
            Access::Fixed | Access::Served => return Err(set_failed(name, "can't set immutable config")),
        }
        if parameters.iter().any(|earlier| earlier.names == parameter.names) {
            return Err(set_failed(name, "duplicate parameter"));
        }
        parameters.push(parameter);
    }
    let mut config = s.config.clone();
    for (parameter, [name, value]) in parameters.iter().zip(pairs) {
        parameter.set(&mut config, value).map_err(|cause| set_failed(&name.to_ascii_lowercase(), &cause))?;
    }
    for (parameter, [name, _]) in parameters.iter().zip(pairs) {
        config.reconcile(*parameter).map_err(|cause| set_failed(&name.to_ascii_lowercase(), cause))?;
    }
    if config.requirepass != s.config.requirepass {
        let mut user = User::clone(s.acl.default_user());
        user.set_only_password(&config.requirepass);
        s.put_user(user);
    }
    s.config = config;
    s.apply_config();
    parameters.into_iter().for_each(|parameter| s.store_if_due(parameter));
    out.ok();
    Ok(())
}

pub fn config_resetstat(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.stats = Default::default();
    s.keys.counters = Default::default();
    s.keys.garbage.freed = 0;
    s.clients.limits.overruns = Default::default();
    s.replication.counters = Default::default();
    memory::reset_peak();
    out.ok();
    Ok(())
}

/// The parameters go into the store, and not into the file.
pub fn config_rewrite(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if !s.saving.enabled {
        return Err(Error::new(match s.config.extras.file.is_empty() {
            true => "ERR The server is running without a config file",
            false => "ERR Rewriting config file: a store in memory has nowhere to keep its parameters",
        }));
    }
    s.store_parameters();
    out.ok();
    Ok(())
}
