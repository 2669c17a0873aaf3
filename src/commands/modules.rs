//! The parts that are modules in Redis. Clients look for them under Redis's names.

use crate::parts::Parts;
use crate::resp::Reply;

pub struct Module {
    pub name: &'static str,
    pub part: Parts,
}

impl Module {
    pub fn version(&self) -> i64 {
        if self.part.intersects(Parts::VECTOR_SETS) { 1 } else { 80800 }
    }
}

const MODULES: &[Module] = &[
    Module { name: "vectorset", part: Parts::VECTOR_SETS },
    Module { name: "ReJSON", part: Parts::JSON.union(Parts::JSON_EXTRAS) },
    Module { name: "search", part: Parts::QUERY },
    Module { name: "bf", part: Parts::SKETCHES },
    Module { name: "timeseries", part: Parts::TIMESERIES },
];

/// Those that this build has.
pub fn offered() -> impl Iterator<Item = &'static Module> {
    MODULES.iter().filter(|module| module.part.exist())
}

pub fn write_list(out: &mut Reply) {
    out.array(offered().count());
    for module in offered() {
        out.map(4);
        out.field("name").text(module.name);
        out.field("ver").integer(module.version());
        out.field("path").text("");
        out.field("args").array(0);
    }
}
