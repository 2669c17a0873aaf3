//! Import and export, a piece at a time.

use crate::commands::prelude::*;
use crate::import::Import;
use crate::server::Purpose;
use crate::server::snapshots::PIECE;

/// Replies with a piece, which is empty while another snapshot is in the way, and the header or null.
pub fn minium_export(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let reader = s
        .client()
        .export
        .take()
        .or_else(|| s.make_way_for_snapshot().then(|| s.start_snapshot(Purpose::Export)));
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

fn take_import(s: &mut Server) -> Box<Import> {
    s.client().import.take().unwrap_or_else(|| Box::new(Import::new(s)))
}

fn refusal(cause: String) -> Error {
    format!("ERR the file cannot be imported, and nothing has changed: {cause}").into()
}

pub fn minium_import_feed(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let mut import = take_import(s);
    import.feed(s, args[2]).map_err(refusal)?;
    s.client().import = Some(import);
    out.ok();
    Ok(())
}

/// Replies with the numbers of keys and commands applied, and of those left.
pub fn minium_import_apply(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let replace = match args[2..] {
        [] => false,
        [option] if is(option, "replace") => true,
        _ => return Err(Error::SYNTAX),
    };
    let mut import = take_import(s);
    import.apply(s, replace).map_err(refusal)?;
    let report = &import.report;
    if report.left == 0 && report.failed > 0 {
        let (failed, all, first) = (report.failed, report.commands, &report.first_failure);
        return Err(format!(
            "ERR {failed} of {all} commands failed, and the others ran. The first is on {first}"
        )
        .into());
    }
    out.array(3);
    [report.keys, report.commands, report.left].into_iter().for_each(|count| out.count(count));
    s.client().import = (report.left > 0).then_some(import);
    Ok(())
}
