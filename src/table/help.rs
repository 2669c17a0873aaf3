//! The HELP subcommand of any container.

use crate::resp::{Args, Error, Outcome, Reply};

/// Lists the subcommands. Their descriptions are in the reference, and would only weigh on the wasm.
pub fn write_help<S>(_: &mut S, args: Args, out: &mut Reply) -> Outcome {
    let container = super::find(args[0]).ok_or(Error::SYNTAX)?;
    let subcommands = super::subcommands(container);
    out.array(1 + subcommands.len());
    out.status(&(container.name.to_ascii_uppercase() + " <subcommand> [<arg> ...]. Subcommands are:"));
    for subcommand in subcommands {
        out.status(&subcommand.name[container.name.len() + 1..].to_ascii_uppercase());
    }
    Ok(())
}
