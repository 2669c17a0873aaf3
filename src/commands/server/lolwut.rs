//! A small picture, and the version.

use crate::server::prelude::*;
use crate::table::REDIS_VERSION;

const ROWS: usize = 16;

/// Draws Pascal's triangle, with a mark for each odd number.
pub fn lolwut(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if let [_, option, version, ..] = args
        && is(option, "version")
    {
        integer(version)?;
    }
    let mut picture = String::new();
    for row in 0..ROWS {
        picture.extend(std::iter::repeat_n(" ", ROWS - row));
        picture
            .extend((0..=row).map(|column| if row & column == column { " *" } else { "  " }).chain(["\n"]));
    }
    picture.extend(["\nMinium ", env!("CARGO_PKG_VERSION"), ", as Redis ver. ", REDIS_VERSION, "\n"]);
    out.verbatim(picture.as_bytes());
    Ok(())
}
