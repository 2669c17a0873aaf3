//! Where the memory goes.

use crate::keyspace::Database;
use crate::memory;
use crate::server::prelude::*;
pub use crate::table::write_help as memory_help;

/// How many elements of a collection are measured, unless more are asked for.
const SAMPLES: usize = 5;
/// For a whole database, whose buckets vary more.
const DATABASE_SAMPLES: usize = 256;

/// The bytes of a database's table and of its deadlines, without the keys themselves.
fn database_overhead(database: &Database) -> [i64; 2] {
    [database.table().memory(DATABASE_SAMPLES, &|_| 0), database.deadlines().memory(SAMPLES)]
        .map(|it| it as i64)
}

/// The figures that INFO and MEMORY share, in bytes.
pub(super) struct Usage {
    pub used: i64,
    pub clients: i64,
    /// On its way to storage.
    pub unwritten: i64,
    pub overhead: i64,
    pub dataset: i64,
}

impl Usage {
    pub fn of(s: &Server) -> Self {
        let (used, unwritten) = (memory::used(), memory::used() - s.counted_memory());
        let clients = s.clients.iter().map(|(_, client)| client.memory() as i64).sum();
        let tables: i64 = s.keys.databases().iter().flat_map(database_overhead).sum();
        let scripts = s.scripts.usage();
        let scripts = scripts.vms[0] + scripts.vms[1] + scripts.cached_bytes + scripts.library_bytes;
        let overhead = used.min(s.startup_memory + clients + unwritten + tables + scripts);
        Self { used, clients, unwritten, overhead, dataset: used - overhead }
    }
}

pub fn memory_usage(s: &mut Server, args: Args, out: &mut Reply) -> Outcome {
    let (mut samples, mut options) = (SAMPLES, Options(&args[3..]));
    while let Some(option) = options.keyword() {
        samples = match (&*option, options.value()?) {
            (b"samples", count) => match integer(count)? {
                ..0 => return Err(Error::SYNTAX),
                0 => usize::MAX,
                count => saturated(count),
            },
            _ => return Err(Error::SYNTAX),
        };
    }
    let exists = s.keys.contains(args[2]);
    match s.keys.database().table().get(args[2]).filter(|_| exists) {
        Some(entry) => out.count(entry.memory(samples)),
        None => out.null(),
    }
    Ok(())
}

pub fn memory_stats(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let Usage { used, clients, unwritten, overhead, dataset } = Usage::of(s);
    let (keys, grown) = (s.keys.total_len() as i64, used - s.startup_memory);
    let scripts = s.scripts.usage();
    let numbers = [
        ("peak.allocated", memory::peak()),
        ("total.allocated", used),
        ("startup.allocated", s.startup_memory),
        ("replication.backlog", s.replication.history.backlog.memory() as i64),
        ("clients.slaves", 0),
        ("clients.normal", clients),
        ("aof.buffer", unwritten),
        ("lua.caches", scripts.cached_bytes),
        ("functions.caches", scripts.library_bytes),
        ("script.VMs", scripts.vms.iter().sum()),
        ("overhead.total", overhead),
        ("keys.count", keys),
        ("keys.bytes-per-key", grown.checked_div(keys).unwrap_or(0)),
        ("dataset.bytes", dataset),
        ("fragmentation.bytes", memory::reserved() - used),
    ];
    let ratios = [
        ("dataset.percentage", dataset * 100, grown),
        ("peak.percentage", used * 100, memory::peak()),
        ("fragmentation", memory::reserved(), used),
    ];
    let databases = s.keys.databases().iter().enumerate().filter(|(_, it)| !it.table().is_empty());
    out.map(numbers.len() + ratios.len() + databases.clone().count());
    numbers.iter().for_each(|(name, number)| out.field(name).integer(*number));
    ratios
        .iter()
        .for_each(|(name, part, whole)| out.field(name).double(*part as f64 / *whole.max(&1) as f64));
    for (number, database) in databases {
        let [table, deadlines] = database_overhead(database);
        out.field(&format!("db.{number}")).map(2);
        out.field("overhead.hashtable.main").integer(table);
        out.field("overhead.hashtable.expires").integer(deadlines);
    }
    Ok(())
}

pub fn memory_doctor(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    const NOTABLE: i64 = 5 << 20;
    let Usage { used, clients, .. } = Usage::of(s);
    let findings = [
        (
            memory::reserved() > 2 * used + NOTABLE,
            "Most of the memory is free. Wasm never gives memory back, but new data reuses it.\n",
        ),
        (clients > used / 4 + NOTABLE, "Connections hold much of the memory: see CLIENT LIST.\n"),
        ((1..used + used / 9).contains(&s.config.maxmemory), "The store is near maxmemory.\n"),
    ];
    let report: String = findings.iter().filter_map(|(found, text)| found.then_some(*text)).collect();
    out.verbatim(if report.is_empty() { b"No memory problem was found.\n" } else { report.as_bytes() });
    Ok(())
}

pub fn memory_malloc_stats(_: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    let (used, peak, reserved) = (memory::used(), memory::peak(), memory::reserved());
    out.verbatim(format!("allocated: {used}\npeak: {peak}\nlinear memory: {reserved}\n").as_bytes());
    Ok(())
}

/// Wasm cannot return pages, so all there is to do is to finish the lazy freeing.
pub fn memory_purge(s: &mut Server, _: Args, out: &mut Reply) -> Outcome {
    s.keys.garbage.free(usize::MAX);
    out.ok();
    Ok(())
}
