//! The summaries and syntax of commands. Only the part `help` may name any of this, or the core would carry the text.

use super::Command;
use super::syntax;
use crate::resp::{Args, Error, Outcome, Reply};

#[cfg(not(test))]
static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/help.txt"));
#[cfg(test)]
static TEXT: &str = include_str!(concat!(env!("OUT_DIR"), "/test_help.txt"));

pub struct Help {
    pub summary: &'static str,
    syntax: &'static str,
}

impl Help {
    /// For every command, by its number.
    pub fn all() -> Vec<Self> {
        let fields = TEXT.split('\n').filter_map(|line| line.split_once('\t'));
        fields.map(|(summary, syntax)| Self { summary, syntax }).collect()
    }

    pub fn arguments(&self) -> Vec<syntax::Argument> {
        syntax::parse(self.syntax)
    }

    /// A subcommand's name and its arguments, for a person.
    fn usage(&self, subcommand: &Command) -> String {
        let name = subcommand.name.split_once('|').map_or("", |(_, name)| name);
        let arguments = self.arguments().iter().map(|it| format!(" {it}")).collect::<String>();
        name.to_ascii_uppercase() + &arguments
    }
}

/// The HELP subcommand of any container. As in Redis, it describes itself last.
pub fn write_help<S>(_: &mut S, args: Args, out: &mut Reply) -> Outcome {
    let container = super::find(args[0]).ok_or(Error::SYNTAX)?;
    let (subcommands, all) = (super::subcommands(container), Help::all());
    out.array(1 + 2 * subcommands.len());
    let heading = " <subcommand> [<arg> [value] [opt] ...]. Subcommands are:";
    out.status(&(container.name.to_ascii_uppercase() + heading));
    for is_help in [false, true] {
        for subcommand in subcommands.iter().filter(|it| it.name.ends_with("|help") == is_help) {
            let help = &all[usize::from(subcommand.id)];
            out.status(&help.usage(subcommand));
            out.status(&["    ", help.summary].concat());
        }
    }
    Ok(())
}
