//! Cuts the engine into a core and parts that share its memory and its function table.
//!
//! The core is all that its exports can reach, by calls, function pointers and pointers in data. A part is all that
//! its own exports reach beyond the core and the parts that it needs. Since no reference is ever cut, code that
//! runs cannot meet code that is missing. What two unrelated parts both reach is in each.
//!
//! Usage: `minium-split PLAN`, where PLAN is JSON for [`Plan`].

mod emit;
mod graph;
mod module;
mod order;
mod panics;

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use emit::{Piece, Role, Sharing, outside_functions};
use graph::{Graph, Item, Items};
use module::Module;
use serde::Deserialize;
use wasmparser::{Export, ExternalKind};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Plan {
    /// The linker's module, with its relocations.
    linked: PathBuf,
    /// What wasm-bindgen made of that, with the names unchanged.
    bound: PathBuf,
    /// Gets `core.wasm`, a file for each part and each whole, and `map.tsv`.
    folder: PathBuf,
    build: String,
    /// Whether the core and the parts keep the messages of panics. A whole always does.
    explains_panics: bool,
    /// Each comes after those that it needs.
    parts: Vec<Part>,
    /// Modules that have the core and these parts in one file.
    wholes: BTreeMap<String, Vec<String>>,
}

#[derive(Deserialize)]
struct Part {
    name: String,
    exports: Vec<String>,
    /// Those that they need are listed too.
    needs: Vec<String>,
}

fn roots<'a>(exports: &'a [Export]) -> impl Iterator<Item = Item> + 'a {
    exports.iter().filter(|it| it.kind == ExternalKind::Func).map(|it| Item::Function(it.index))
}

impl Plan {
    /// Those of the named parts, and with `None` among them those that no part claims.
    fn exports<'a>(&self, source: &Module<'a>, owners: &[Option<&str>]) -> Vec<Export<'a>> {
        let owner_of = |export: &Export| {
            self.parts.iter().find(|part| part.exports.iter().any(|it| it == export.name)).map(|it| &*it.name)
        };
        source.exports.iter().filter(|export| owners.contains(&owner_of(export))).copied().collect()
    }

    fn write(&self, name: &str, piece: Piece) -> Result<()> {
        Ok(fs::write(self.folder.join(format!("{name}.wasm")), piece.encode()?)?)
    }
}

fn main() -> Result<()> {
    let plan: Plan = serde_json::from_str(&env::args().nth(1).context("usage: minium-split PLAN")?)?;
    let (linked, bound) = (fs::read(&plan.linked)?, fs::read(&plan.bound)?);
    let (linked, source) = (Module::parse(&linked)?, &Module::parse(&bound)?);
    ensure!(!linked.relocations.is_empty(), "the module was not linked with --emit-relocs");
    for name in plan.parts.iter().flat_map(|part| &part.exports) {
        ensure!(source.exports.iter().any(|export| export.name == name), "the engine has no export {name}");
    }
    let graph = &Graph::new(&linked, source)?;

    for (name, parts) in &plan.wholes {
        let owners: Vec<_> = parts.iter().map(|part| Some(&**part)).chain([None]).collect();
        let exports = &plan.exports(source, &owners);
        let items = &graph.reach(roots(exports), &Items::new());
        plan.write(name, Piece { source, graph, items, exports, role: Role::Whole })?;
    }

    let graph = match plan.explains_panics {
        true => graph,
        false => &panics::without_panics(graph, source, panics::panicking_functions(source)?),
    };
    let core_exports = plan.exports(source, &[None]);
    let core = graph.reach(roots(&core_exports), &Items::new());
    let mut parts: BTreeMap<&str, Items> = BTreeMap::new();
    for part in &plan.parts {
        let mut known = core.clone();
        for name in &part.needs {
            known.extend(
                parts.get(&**name).with_context(|| format!("{name} must come before {}", part.name))?,
            );
        }
        let exports = plan.exports(source, &[Some(&part.name)]);
        // A part defines what it exports, even if that is known.
        roots(&exports).for_each(|root| _ = known.remove(&root));
        parts.insert(&part.name, graph.reach(roots(&exports), &known));
    }

    let mut shared: Vec<u32> = parts.values().flat_map(|it| outside_functions(source, graph, it)).collect();
    shared.sort_by_key(|function| (!core.contains(&Item::Function(*function)), *function));
    shared.dedup();
    let functions = shared.into_iter().zip((0..).map(|number| format!("{number}"))).collect();
    let sharing = &Sharing { build: &plan.build, functions };
    plan.write(
        "core",
        Piece { source, graph, items: &core, exports: &core_exports, role: Role::Core(sharing) },
    )?;
    for (name, items) in &parts {
        let exports = &plan.exports(source, &[Some(name)]);
        plan.write(name, Piece { source, graph, items, exports, role: Role::Part(sharing) })?;
    }

    parts.insert("core", core);
    Ok(fs::write(plan.folder.join("map.tsv"), map(source, graph, &parts)?)?)
}

/// A line for each item: its name, its size, the modules that have it and the items that it refers to.
fn map(source: &Module, graph: &Graph, modules: &BTreeMap<&str, Items>) -> Result<String> {
    let mut lines = String::new();
    for item in modules.values().flatten().collect::<std::collections::BTreeSet<_>>() {
        let (name, size) = match *item {
            Item::Function(function) => (
                source.names.get(&function).copied().unwrap_or(""),
                source.body(function).map_or(0, |body| body.as_bytes().len() as u32),
            ),
            Item::Slot(_) => ("", 0),
            Item::Data(start, end) => ("", end - start),
        };
        let owners: Vec<&str> =
            modules.iter().filter(|(_, items)| items.contains(item)).map(|it| *it.0).collect();
        let targets: Vec<String> =
            graph.edges.get(item).into_iter().flatten().map(|it| format!("{it:?}")).collect();
        let name = rustc_demangle::demangle(name);
        writeln!(lines, "{item:?}\t{name:#}\t{size}\t{}\t{}", owners.join(" "), targets.join(";"))?;
    }
    Ok(lines)
}
