//! Leaving out the messages of panics, which are a twelfth of what a page would fetch. A panic then only traps.

use std::collections::BTreeSet;

use anyhow::Result;
use wasmparser::{FunctionBody, Operator};

use crate::graph::{Graph, Item};
use crate::module::Module;

/// The standard library's functions that never return. In wasm they all end in a panic.
pub fn panicking_functions(module: &Module) -> Result<BTreeSet<u32>> {
    let mut functions = BTreeSet::new();
    for (&function, name) in &module.names {
        let name = rustc_demangle::demangle(name).to_string();
        let path = name.trim_start_matches('<').split([':', '[']).next();
        // These two run whatever function they are given, and that may throw.
        let runs_others = name.contains("::ops::function::") || name.contains("backtrace");
        if let (Some("core" | "alloc" | "std"), false, Some(body)) =
            (path, runs_others, module.body(function))
            && never_returns(body)?
        {
            functions.insert(function);
        }
    }
    Ok(functions)
}

fn never_returns(body: &FunctionBody) -> Result<bool> {
    let mut depth = 0;
    let mut ends_in_trap = false;
    for operator in body.get_operators_reader()? {
        let operator = operator?;
        match operator {
            Operator::Block { .. } | Operator::If { .. } => depth += 1,
            Operator::End if depth == 0 => break,
            Operator::End => depth -= 1,
            Operator::Br { relative_depth } | Operator::BrIf { relative_depth } if relative_depth < depth => {
            }
            Operator::Br { .. } | Operator::BrIf { .. } | Operator::BrTable { .. } => return Ok(false),
            Operator::Loop { .. } | Operator::Return | Operator::ReturnCall { .. } => return Ok(false),
            _ => {}
        }
        ends_in_trap = matches!(operator, Operator::Unreachable);
    }
    Ok(ends_in_trap)
}

/// A `panic::Location` is a pointer to the name of a source file, that name's length, a line and a column.
fn is_location(item: Item, graph: &Graph, module: &Module) -> bool {
    let targets = graph.edges.get(&item).map(|targets| Vec::from_iter(targets.iter().copied()));
    let (Item::Data(start, end), Some(&[Item::Data(name_start, name_end)])) = (item, targets.as_deref())
    else {
        return false;
    };
    end - start == 16 && module.bytes_at(name_start..name_end).is_some_and(|name| name.ends_with(b".rs\0"))
}

/// The graph of the module once each call of one of `traps` is a trap. Only those read a location.
pub fn without_panics(graph: &Graph, module: &Module, traps: BTreeSet<u32>) -> Graph {
    let mut edges = graph.edges.clone();
    for (from, targets) in &mut edges {
        targets.retain(|target| match (from, target) {
            (Item::Function(_), Item::Function(function)) => !traps.contains(function),
            _ => !is_location(*target, graph, module),
        });
    }
    Graph { edges, read_only: graph.read_only.clone(), traps }
}
