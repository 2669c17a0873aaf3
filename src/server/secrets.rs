//! Keeping passwords out of MONITOR and the slow log.

use super::config::Parameter;
use crate::resp::{Args, is};
use crate::table::{Command, Secrets};

const REDACTED: &[u8] = b"(redacted)";

pub fn without_secrets<'a>(command: &Command, args: Args<'a>) -> Vec<&'a [u8]> {
    let follows =
        |index: usize, distance: usize, word: &str| index > distance && is(args[index - distance], word);
    let is_secret = |index: usize| match command.secrets {
        Some(Secrets::Arguments) => index > usize::from(command.is_subcommand()),
        Some(Secrets::TargetLogin) => {
            follows(index, 1, "auth") || follows(index, 1, "auth2") || follows(index, 2, "auth2")
        }
        Some(Secrets::Login) => follows(index, 1, "auth") || follows(index, 2, "auth"),
        Some(Secrets::Parameters) => {
            index % 2 == 1 && Parameter::find(args[index - 1]).is_some_and(|it| it.is_secret())
        }
        None => false,
    };
    (0..args.len()).map(|index| if is_secret(index) { REDACTED } else { args[index] }).collect()
}
