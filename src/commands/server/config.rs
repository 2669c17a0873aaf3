//! Reading and changing parameters.

use crate::commands::prelude::*;
use crate::server::config::{PARAMETERS, Parameter};
use crate::types::glob;

pub fn config_get(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (items, mut pairs) = (out.defer(), 0);
    for parameter in PARAMETERS {
        for name in parameter.names {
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
    let mut parameters: Vec<&Parameter> = Vec::new();
    for [name, _] in pairs {
        let unknown =
            || Error::quoting("ERR Unknown option or number of arguments for CONFIG SET - '", name, "'");
        let parameter = Parameter::find(name).ok_or_else(unknown)?;
        if !parameter.mutable {
            return Err(set_failed(name, "can't set immutable config"));
        }
        if parameters.iter().any(|earlier| std::ptr::eq(*earlier, parameter)) {
            return Err(set_failed(name, "duplicate parameter"));
        }
        parameters.push(parameter);
    }
    let mut config = s.config.clone();
    for (parameter, [name, value]) in parameters.iter().zip(pairs) {
        parameter.set(&mut config, value).map_err(|cause| set_failed(&name.to_ascii_lowercase(), &cause))?;
    }
    s.config = config;
    s.apply_config();
    out.ok();
    Ok(())
}
