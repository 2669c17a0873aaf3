//! COMMAND DOCS, from which redis-cli makes its help and its hints.

use crate::server::prelude::*;
use crate::table::syntax::{Argument, Shape};
use crate::table::{self, COMMANDS, Command, Help, TOP_LEVEL};

/// `key_specs` has the indexes of the command's key specs that no argument has taken. The last serves all further keys.
fn write_arguments(arguments: &[Argument], key_specs: &mut std::ops::Range<usize>, out: &mut Reply) {
    out.array(arguments.len());
    for argument in arguments {
        let (kind, parts) = match &argument.shape {
            Shape::Value("key") if key_specs.end == 0 => ("string", None),
            Shape::Value(kind) => (*kind, None),
            Shape::Token => ("pure-token", None),
            Shape::OneOf(parts) => ("oneof", Some(parts)),
            Shape::Block(parts) => ("block", Some(parts)),
        };
        let all_flags = [
            ("optional", argument.is_optional),
            ("multiple", argument.is_repeated),
            ("multiple_token", argument.repeats_token),
        ];
        let flags: Vec<_> = all_flags.iter().filter(|(_, is_set)| *is_set).collect();
        let extras = [kind == "key", argument.token.is_some(), !flags.is_empty()];
        out.map(3 + extras.iter().filter(|it| **it).count());
        out.field("name").text(&argument.name);
        out.field("type").text(kind);
        if parts.is_none() {
            out.field("display_text").text(&argument.name);
        }
        if kind == "key" {
            out.field("key_spec_index").count(key_specs.next().unwrap_or(key_specs.end - 1));
        }
        if let Some(token) = argument.token {
            out.field("token").text(token);
        }
        if !flags.is_empty() {
            out.field("flags").set(flags.len());
            flags.iter().for_each(|(name, _)| out.status(name));
        }
        if let Some(parts) = parts {
            write_arguments(parts, key_specs, out.field("arguments"));
        }
    }
}

fn write_docs(commands: &[&Command], all: &[Help], out: &mut Reply) {
    out.map(commands.len());
    for command in commands {
        if out.overflowed {
            return;
        }
        let help = &all[usize::from(command.id)];
        let (arguments, subcommands) = (help.arguments(), Vec::from_iter(table::subcommands(command)));
        out.field(command.name)
            .map(2 + usize::from(!arguments.is_empty()) + usize::from(!subcommands.is_empty()));
        out.field("summary").text(help.summary);
        let group = format!("{:?}", command.group).to_ascii_lowercase();
        out.field("group").text(if group == "sortedset" { "sorted-set" } else { &group });
        if !arguments.is_empty() {
            write_arguments(&arguments, &mut (0..command.key_specs.len()), out.field("arguments"));
        }
        if !subcommands.is_empty() {
            write_docs(&subcommands, all, out.field("subcommands"));
        }
    }
}

pub fn command_docs(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let commands = match &args[2..] {
        [] => s.offered(&COMMANDS[..TOP_LEVEL]),
        names => names.iter().filter_map(|name| s.find_offered(name)).collect(),
    };
    write_docs(&commands, &Help::all(), out);
    Ok(())
}
