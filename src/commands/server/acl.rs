//! Managing users.

use crate::server::acl::{DEFAULT_USER, Selector, User, has_spaces, hex};
use crate::server::admission::{check_arity, resolve};
use crate::server::prelude::*;
pub use crate::table::write_help as acl_help;
use crate::table::{self, COMMANDS, Categories};

fn optional_argument<'a>(args: Args<'a>) -> Outcome<Option<&'a [u8]>> {
    if args.len() > 3 { Err(Error::subcommand_syntax(args)) } else { Ok(args.get(2).copied()) }
}

pub fn acl_cat(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let names: Vec<String> = match optional_argument(args)? {
        None => Categories::all().iter_names().map(|(name, _)| name.to_ascii_lowercase()).collect(),
        Some(name) => {
            let unknown = || Error::quoting("ERR Unknown category '", &name[..name.len().min(128)], "'");
            let category = Categories::named(name).ok_or_else(unknown)?;
            COMMANDS.iter().filter(|it| it.categories.contains(category)).map(|it| it.name.into()).collect()
        }
    };
    out.array(names.len());
    names.iter().for_each(|name| out.text(name));
    Ok(())
}

/// Either every rule applies or none does.
pub fn acl_setuser(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (name, all_channels) = (args[2], s.config.grants_all_channels());
    if has_spaces(name) {
        return Err("ERR Usernames can't contain spaces or null characters".into());
    }
    let user = s.acl.user(name).map_or_else(|| User::new(name, all_channels), |user| User::clone(user));
    s.put_user(user.with(&args[3..], all_channels).map_err(|bad| Error::join(&[b"ERR ", &bad.message()]))?);
    out.ok();
    Ok(())
}

pub fn acl_deluser(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if args[2..].contains(&DEFAULT_USER) {
        return Err("ERR The 'default' user cannot be removed".into());
    }
    out.count(args[2..].iter().filter(|name| s.delete_user(name)).count());
    s.promise_settings();
    Ok(())
}

fn write_rules(selector: &Selector, out: &mut Reply) {
    for (name, rules) in ["commands", "keys", "channels"].iter().zip(selector.rules()) {
        out.field(name).bulk(&rules);
    }
}

pub fn acl_getuser(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let Some(user) = s.acl.user(args[2]) else {
        out.null();
        return Ok(());
    };
    let (flags, selectors) = (user.flags(), user.selectors());
    out.map(6);
    out.field("flags").set(flags.len());
    flags.iter().for_each(|flag| out.text(flag));
    out.field("passwords").array(user.password_hashes.len());
    user.password_hashes.iter().for_each(|hash| out.bulk(hash));
    write_rules(&selectors[0], out);
    out.field("selectors").array(selectors.len() - 1);
    for selector in &selectors[1..] {
        out.map(3);
        write_rules(selector, out);
    }
    Ok(())
}

pub fn acl_list(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.array(s.acl.users.len());
    s.acl.users.iter().for_each(|user| out.bulk(&user.describe()));
    Ok(())
}

pub fn acl_users(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.array(s.acl.users.len());
    s.acl.users.iter().for_each(|user| out.bulk(&user.name));
    Ok(())
}

pub fn acl_whoami(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.bulk(s.client().user_name());
    Ok(())
}

pub fn acl_dryrun(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let user = s.acl.user(args[2]).ok_or_else(|| Error::quoting("ERR User '", args[2], "' not found"))?;
    let words = &args[3..];
    let command = resolve(table::find(words[0]), words)
        .map_err(|_| Error::quoting("ERR Command '", words[0], "' not found"))?;
    check_arity(command, words)?;
    match user.check(command, words) {
        Ok(()) => out.ok(),
        Err(denial) => out.bulk(&denial.in_full(&user.name, command, words)),
    }
    Ok(())
}

pub fn acl_genpass(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let bits = optional_argument(args)?.map_or(Ok(256), integer)?;
    if !(1..=4096).contains(&bits) {
        return Err(
            "ERR ACL GENPASS argument must be the number of bits for the output password, a positive \
            number up to 4096"
                .into(),
        );
    }
    let mut secret = vec![0; (bits as usize).div_ceil(8)];
    if !s.host.entropy.is_some_and(|fill| fill(&mut secret)) {
        return Err("ERR this runtime has no secure source of randomness".into());
    }
    out.bulk(&hex(&secret)[..(bits as usize).div_ceil(4)]);
    Ok(())
}

pub fn acl_log(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let count = match optional_argument(args)? {
        Some(word) if is(word, "reset") => {
            s.acl.log.entries.clear();
            out.ok();
            return Ok(());
        }
        count => saturated(count.map_or(Ok(10), integer)?),
    };
    let (now, entries) = (s.keys.now(), s.acl.log.entries.iter().take(count));
    out.array(entries.len());
    for entry in entries {
        let refusal = &entry.refusal;
        out.map(10);
        out.field("count").integer(entry.count);
        out.field("reason").text(["auth", "command", "key", "channel"][refusal.reason as usize]);
        out.field("context").text(["toplevel", "multi", "lua"][refusal.context as usize]);
        out.field("object").bulk(&refusal.object);
        out.field("username").bulk(&refusal.user);
        out.field("age-seconds").double((now - entry.updated) as f64 / 1000.0);
        out.field("client-info").bulk(&entry.client);
        out.field("entry-id").integer(entry.id);
        out.field("timestamp-created").integer(entry.created);
        out.field("timestamp-last-updated").integer(entry.updated);
    }
    Ok(())
}

/// Redis's error if there is no ACL file, and otherwise the one given.
fn file_error(s: &Server, with_file: &'static str) -> Error {
    Error::new(if s.config.aclfile.is_empty() {
        "ERR This Redis instance is not configured to use an ACL file. You may want to specify users via the \
        ACL SETUSER command and then issue a CONFIG REWRITE (assuming you have a Redis configuration file \
        set) in order to store users in the Redis configuration."
    } else {
        with_file
    })
}

pub fn acl_load(s: &mut Server, _: Args, _: &mut Reply) -> Outcome {
    Err(file_error(s, "ERR Minium reads the ACL file only when it starts, and never writes it"))
}

/// Each change of a user is stored as it is made, unless storage has had no room for it.
pub fn acl_save(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    if !s.saving.enabled {
        return Err(file_error(s, "ERR a store in memory has nowhere to keep its users"));
    }
    s.promise_settings();
    out.ok();
    Ok(())
}
