//! MINIUM EXPORT, UPGRADE, CATALOG, PENDING and SPLIT. Minium's own clients need them beyond Redis's commands, and as
//! commands they work over any connection.

use crate::resp::split_words;
use crate::server::Purpose;
use crate::server::prelude::*;
use crate::server::snapshots::PIECE;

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

pub fn minium_upgrade(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let ends = has_option(args, "end")?;
    if !s.is_upgrading() {
        out.null();
        return Ok(());
    }
    out.integer(s.stored_version().into());
    if ends {
        s.end_upgrade();
    }
    Ok(())
}

pub fn minium_catalog(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    match args[2..] {
        [] => {
            out.array(2 * s.catalog.under(b"").count());
            s.catalog.under(b"").flat_map(<[_; 2]>::from).for_each(|word| out.bulk(word));
            return Ok(());
        }
        [name] => s.write_catalog(name, None),
        [name, value] => {
            if !s.keys.replaying {
                s.catalog.ensure_room(1, name.len() + value.len())?;
            }
            s.write_catalog(name, Some(value));
        }
        _ => return Err(Error::SYNTAX),
    }
    out.ok();
    Ok(())
}

pub fn minium_pending(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let device = s.protocols.get(crate::server::ProtocolKind::Device).filter(|_| s.keys.selected == 0);
    out.count(device.map_or(0, |device| device.count_pending(args[2])));
    Ok(())
}

pub fn minium_split(_: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let Some(words) = split_words(args[2]) else {
        out.null();
        return Ok(());
    };
    out.array(words.len());
    for word in &words {
        out.bulk(word);
    }
    Ok(())
}
