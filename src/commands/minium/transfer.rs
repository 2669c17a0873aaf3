//! Import and export, a piece at a time.

use crate::commands::prelude::*;
use crate::import::{File, Import, Report};
use crate::server::snapshots::PIECE;
use crate::server::{Purpose, STORAGE_FULL};

const NOT_READ: &str = "ERR the export was read so slowly that too much of it had to wait in memory";

/// Replies with a piece, which is empty while another snapshot is in the way, and the header or null.
pub fn minium_export(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let purpose = Purpose::Export { is_streamed: has_option(args, "stream")? };
    let reader =
        s.client().export.take().or_else(|| s.make_way_for_snapshot().then(|| s.start_snapshot(purpose)));
    if reader.as_ref().is_some_and(|reader| reader.is_cut_off()) {
        return Err(NOT_READ.into());
    }
    let piece = reader.as_ref().map(|reader| s.read_snapshot(reader, 2 * PIECE)).unwrap_or_default();
    out.limit = usize::MAX;
    out.array(2);
    out.bulk(&piece);
    match reader.as_ref().and_then(|reader| reader.header()) {
        Some(header) => out.bulk(&header),
        None => {
            s.client().export = reader;
            out.null();
        }
    }
    Ok(())
}

fn has_option(args: Args, name: &str) -> Outcome<bool> {
    match args[2..] {
        [] => Ok(false),
        [option] if is(option, name) => Ok(true),
        _ => Err(Error::SYNTAX),
    }
}

fn take_import(s: &mut Server) -> Import {
    s.client().import.take().unwrap_or_else(|| Import::Reading(Box::new(File::new(s))))
}

fn refusal(cause: String) -> Error {
    if cause == STORAGE_FULL {
        return Error::of_storage(&cause);
    }
    format!("ERR the file cannot be imported, and nothing has changed: {cause}").into()
}

fn give_up(s: &mut Server, file: File, cause: String) -> Outcome {
    file.discard(s);
    Err(refusal(cause))
}

pub fn minium_import_feed(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let Import::Reading(mut file) = take_import(s) else {
        return Err("ERR a file has been applied already".into());
    };
    if let Err(cause) = file.feed(s, args[2]) {
        return give_up(s, *file, cause);
    }
    s.client().import = Some(Import::Reading(file));
    out.ok();
    Ok(())
}

/// Replies with the numbers of keys and commands applied, and of the steps left.
pub fn minium_import_apply(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let replace = has_option(args, "replace")?;
    let mut report = Report::default();
    let import = match take_import(s) {
        Import::Reading(mut file) => match file.finish(s, replace) {
            Err(cause) => return give_up(s, *file, cause),
            Ok(steps) if s.make_way_for_snapshot() => s.start_import(*file, steps, replace),
            Ok(steps) => {
                report.left = steps + 1;
                Import::Reading(file)
            }
        },
        applying => applying,
    };
    if let Import::Applying(shared) = &import {
        s.advance_import();
        // The import gives its own effects.
        s.effects.replaced = true;
        report = shared.borrow().clone();
    }
    if let Some(cause) = report.failure.filter(|_| report.left == 0) {
        return Err(refusal(cause));
    }
    out.array(3);
    [report.keys, report.commands, report.left].into_iter().for_each(|count| out.count(count));
    s.client().import = (report.left > 0).then_some(import);
    Ok(())
}
