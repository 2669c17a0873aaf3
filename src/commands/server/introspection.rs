//! COMMAND: the command table, as clients read it.

use crate::commands::modules;
use crate::server::admission::{check_arity, resolve};
use crate::server::prelude::*;
pub use crate::table::write_help as command_help;
use crate::table::{
    self, BeginSearch, COMMANDS, Categories, Command, FindKeys, Flags, KeyFlags, KeySpec, TOP_LEVEL, keys,
};
use crate::types::glob;

fn write_flags(prefix: &str, names: &mut dyn Iterator<Item = &str>, out: &mut Reply) {
    let (items, mut count) = (out.defer(), 0);
    for name in names {
        // RO, RW, OW and RM keep their capitals.
        out.status(&if name.len() == 2 { name.into() } else { [prefix, name].concat().to_ascii_lowercase() });
        count += 1;
    }
    out.resolve(items, |out| out.set(count));
}

fn write_key_flags(flags: KeyFlags, out: &mut Reply) {
    write_flags("", &mut flags.iter_names().map(|(name, _)| name), out);
}

fn write_search(kind: &str, keyword: Option<&str>, numbers: &[(&str, i64)], out: &mut Reply) {
    out.map(2);
    out.field("type").text(kind);
    out.field("spec").map(numbers.len() + usize::from(keyword.is_some()));
    keyword.into_iter().for_each(|keyword| out.field("keyword").text(keyword));
    numbers.iter().for_each(|(name, number)| out.field(name).integer(*number));
}

fn write_key_spec(spec: &KeySpec, out: &mut Reply) {
    out.map(3);
    write_key_flags(spec.flags, out.field("flags"));
    out.text("begin_search");
    match spec.begin {
        BeginSearch::Index(index) => write_search("index", None, &[("index", index.into())], out),
        BeginSearch::Keyword { keyword, start_from } => {
            write_search("keyword", Some(keyword), &[("startfrom", start_from.into())], out);
        }
        BeginSearch::Unknown => write_search("unknown", None, &[], out),
    }
    let (kind, numbers): (_, &[_]) = match spec.find {
        FindKeys::Range { last_key, step, limit } => {
            ("range", &[("lastkey", last_key.into()), ("keystep", step.into()), ("limit", limit.into())])
        }
        FindKeys::KeyNum { count_index, first_key, step } => (
            "keynum",
            &[("keynumidx", count_index.into()), ("firstkey", first_key.into()), ("keystep", step.into())],
        ),
        FindKeys::Unknown => ("unknown", &[]),
    };
    write_search(kind, None, numbers, out.field("find_keys"));
}

/// The first key, last key and step that old clients route by: as many adjacent specs as they can express.
fn simple_range(command: &Command) -> [i64; 3] {
    let mut range = [0; 3];
    for spec in command.key_specs {
        if let (BeginSearch::Index(first), FindKeys::Range { last_key, step, .. }) = (&spec.begin, &spec.find)
        {
            let first = i64::from(*first);
            let last = i64::from(*last_key) + if *last_key < 0 { 0 } else { first };
            if range[0] == 0 {
                range = [first, last, i64::from(*step)];
            } else if first == range[1] + 1 {
                range[1] = last;
            }
        }
    }
    range
}

fn write_info(command: &Command, out: &mut Reply) {
    out.array(10);
    out.text(command.name);
    out.integer(command.arity.into());
    write_flags("", &mut command.flags.iter_names().map(|(name, _)| name), out);
    simple_range(command).into_iter().for_each(|number| out.integer(number));
    write_flags("@", &mut command.categories.iter_names().map(|(name, _)| name), out);
    out.set(command.tips().count());
    command.tips().for_each(|tip| out.text(tip));
    out.set(command.key_specs.len());
    command.key_specs.iter().for_each(|spec| write_key_spec(spec, out));
    match table::subcommands(command) {
        [] => out.set(0),
        subcommands => write_all(&Vec::from_iter(subcommands), out),
    }
}

fn write_all(commands: &[&Command], out: &mut Reply) {
    out.array(commands.len());
    commands.iter().for_each(|command| write_info(command, out));
}

pub fn command(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    write_all(&s.offered(&COMMANDS[..TOP_LEVEL]), out);
    Ok(())
}

pub fn command_info(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if args.len() == 2 {
        return command(s, args, out);
    }
    out.array(args.len() - 2);
    for name in &args[2..] {
        match s.find_offered(name) {
            _ if out.overflowed => break,
            Some(command) => write_info(command, out),
            None => out.null(),
        }
    }
    Ok(())
}

pub fn command_count(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    out.count(s.offered(&COMMANDS[..TOP_LEVEL]).len());
    Ok(())
}

pub fn command_list(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (mut filter, mut options) = (None, Options(&args[2..]));
    while let Some(option) = options.keyword() {
        let (kind, value) = (keyword(options.value()?), options.value()?);
        if *option != *b"filterby" || !matches!(&*kind, b"module" | b"aclcat" | b"pattern") {
            return Err(Error::SYNTAX);
        }
        filter = Some((kind, value));
    }
    let accepts = |command: &&Command| {
        filter.as_ref().is_none_or(|(kind, value)| match &**kind {
            b"aclcat" => Categories::named(value).is_some_and(|it| command.categories.contains(it)),
            b"pattern" => glob::matches(value, command.name.as_bytes(), true),
            _ => {
                modules::offered().any(|it| it.name.as_bytes() == *value && it.part.intersects(command.part))
            }
        })
    };
    let listed: Vec<_> = s.offered(&COMMANDS).into_iter().filter(accepts).collect();
    out.array(listed.len());
    listed.iter().for_each(|command| out.text(command.name));
    Ok(())
}

fn keys_in(words: Args) -> Outcome<keys::KeyUses> {
    let command = resolve(table::find(words[0]), words).map_err(|_| "ERR Invalid command specified")?;
    if command.key_specs.iter().all(|spec| spec.flags.contains(KeyFlags::NOT_KEY)) {
        return Err("ERR The command has no key arguments".into());
    }
    check_arity(command, words).map_err(|_| "ERR Invalid number of arguments specified for command")?;
    let keys = keys::of(command, words).or_else(|| keys::by_loose_count(command, words)).unwrap_or_default();
    if keys.is_empty() && !command.flags.contains(Flags::NO_MANDATORY_KEYS) {
        return Err("ERR Invalid arguments specified for command".into());
    }
    Ok(keys)
}

pub fn command_getkeys(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let keys = keys_in(&args[2..])?;
    out.array(keys.len());
    keys.iter().for_each(|key| out.bulk(args[2 + key.index]));
    Ok(())
}

pub fn command_getkeysandflags(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let keys = keys_in(&args[2..])?;
    out.array(keys.len());
    for key in keys {
        out.array(2);
        out.bulk(args[2 + key.index]);
        write_key_flags(key.flags, out);
    }
    Ok(())
}

pub fn module_list(_: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    modules::write_list(out);
    Ok(())
}
