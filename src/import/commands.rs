//! The commands that bring in a file, a piece at a time.

use std::any::Any;

use super::{File, applying};
use crate::parts::Parts;
use crate::server::prelude::*;
use crate::server::{Import, ImportFile, ImportReport, Pace, STORAGE_FULL};

fn take_import(s: &mut Server) -> Import {
    s.client().import.take().unwrap_or_else(|| Import::Reading(Box::new(File::new(s))))
}

fn own(file: Box<dyn ImportFile>) -> Box<File> {
    (file as Box<dyn Any>).downcast().expect("this module made it")
}

fn refusal(cause: String) -> Error {
    if cause == STORAGE_FULL {
        return Error::of_storage(&cause);
    }
    format!("ERR the file cannot be imported, and nothing has changed: {cause}").into()
}

fn give_up(s: &mut Server, file: Box<File>, cause: String) -> Outcome {
    file.discard(s);
    Err(refusal(cause))
}

/// Reads on where the file has stopped for a part. Returns `false` if the running command has been put off for one.
fn catch_up(s: &mut Server, args: Args) -> Outcome<bool> {
    loop {
        let Some(Import::Reading(file)) = &s.clients[s.current].import else { return Ok(true) };
        let awaited = (&**file as &dyn Any).downcast_ref().map_or(Parts::CORE, File::awaited);
        let command = s.client().last_command.expect("it is this one");
        if awaited.is_empty() || s.wait_for_parts(awaited, command, args)? {
            return Ok(awaited.is_empty());
        }
        let Import::Reading(file) = take_import(s) else { return Ok(true) };
        let mut file = own(file);
        if let Err(cause) = file.feed(s, &[]) {
            return give_up(s, file, cause).map(|()| false);
        }
        s.client().import = Some(Import::Reading(file));
    }
}

pub fn minium_import_feed(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if !catch_up(s, args)? {
        return Ok(());
    }
    let Import::Reading(file) = take_import(s) else {
        return Err("ERR a file has been applied already".into());
    };
    let mut file = own(file);
    if let Err(cause) = file.feed(s, args[2]) {
        return give_up(s, file, cause);
    }
    s.client().import = Some(Import::Reading(file));
    out.ok();
    Ok(())
}

/// For an append-only file whose writer may have crashed. Replies whether its end had to be dropped.
pub fn minium_import_trim(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    if !catch_up(s, args)? {
        return Ok(());
    }
    let Import::Reading(file) = take_import(s) else {
        return Err("ERR a file has been applied already".into());
    };
    let mut file = own(file);
    match file.drop_unfinished(s) {
        Ok(was_cut) => out.flag(was_cut),
        Err(cause) => return give_up(s, file, cause),
    }
    s.client().import = Some(Import::Reading(file));
    Ok(())
}

/// Replies with the numbers of keys and commands applied, and of the steps left.
pub fn minium_import_apply(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let replace = has_option(args, "replace")?;
    if !catch_up(s, args)? {
        return Ok(());
    }
    let mut report = ImportReport::default();
    let import = match take_import(s) {
        Import::Reading(file) => {
            let mut file = own(file);
            match file.finish(s, replace) {
                Err(cause) => return give_up(s, file, cause),
                Ok(_)
                    if let missing = file.parts(s).missing()
                        && !missing.is_empty() =>
                {
                    s.client().import = Some(Import::Reading(file));
                    let command = s.client().last_command.expect("it is this one");
                    return s.wait_for_parts(missing, command, args).map(drop);
                }
                Ok(steps) if s.make_way_for_snapshot() => applying::start(s, *file, steps, replace),
                Ok(steps) => {
                    report.left = steps + 1;
                    Import::Reading(file)
                }
            }
        }
        applying => applying,
    };
    if let Import::Applying(shared) = &import {
        s.advance_import(Pace::InSlices);
        // The import gives its own effects.
        s.effects.replaced = true;
        report = shared.borrow().clone();
    }
    if let Some(cause) = report.failure.filter(|_| report.left == 0) {
        return Err(refusal(cause));
    }
    out.array(3);
    for count in [report.keys, report.commands, report.left] {
        out.count(count);
    }
    s.client().import = (report.left > 0).then_some(import);
    Ok(())
}
