//! JSON.DEL and JSON.CLEAR.

use super::writing::{Matches, edit_root};
use super::{check, path_at};
use crate::datatypes::json::edit::{self, Place, Target};
use crate::datatypes::json::path::is_root;
use crate::datatypes::json::sort::heap_sort;
use crate::datatypes::json::value::{Container, Discarded, Node, Number, Tree};
use crate::datatypes::prelude::*;

pub use json_del as json_forget;

pub fn json_del(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (key, path) = (args[1], path_at(args, 2));
    let (count, is_gone) = match check(s, key)? {
        None => (0, false),
        Some(_) if is_root(path) => (1, true),
        Some(_) => delete_inside(s, key, path)?,
    };
    if is_gone && let Some(mut entry) = s.keys().remove(key) {
        let garbage = &mut s.keys().garbage;
        garbage.take_from(&mut entry, garbage.lazy.deleted);
    }
    if count > 0 {
        s.changed(key, Event::Module("json.del"));
    }
    out.count(count);
    Ok(())
}

/// Returns how many values it has deleted, and whether that has emptied the root.
fn delete_inside(s: &mut impl Data, key: &[u8], path: &[u8]) -> Outcome<(usize, bool)> {
    let mut targets = Matches::find(s, key, path, &mut |_| Ok(true))?.targets;
    edit::keep_outermost(&mut targets);
    // Each becomes its container, numbered by its position there.
    for target in &mut targets {
        target.number = target.place.pop().unwrap_or(0) as usize;
    }
    edit::sort(&mut targets);
    let mut is_emptied = false;
    if !targets.is_empty() {
        edit_root(s, key, &mut |root, discarded| {
            edit::apply(root, &targets, &mut |container, children| {
                if container.view().is_array() {
                    let positions = &mut children.iter().map(|child| child.number);
                    edit::remove_elements(container, children.len(), positions, discarded);
                } else {
                    remove_members(container.open(), children, discarded);
                }
            });
            is_emptied = !root.view().has_children();
        })?;
    }
    Ok((targets.len(), is_emptied))
}

/// They go in the order of their names, which decides where the other members end up.
fn remove_members(object: &mut Tree, members: &[Target], discarded: &mut Discarded) {
    let mut sorted = Vec::new();
    for member in members {
        sorted.push(Target { place: Place::new(), number: member.number });
    }
    heap_sort(&mut sorted, &|left, right| object.name(left.number) < object.name(right.number));
    let mut names = Vec::new();
    for member in &sorted {
        names.push(Node::string(object.name(member.number)));
    }
    for name in &names {
        if let Some(position) = object.position_of(name.view().string().unwrap_or_default()) {
            discarded.add(object.remove(position));
        }
    }
}

pub fn json_clear(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    if args.len() > 3 {
        return Err(Error::arity("json.clear"));
    }
    let mut matches = Matches::find(s, args[1], path_at(args, 2), &mut |value| {
        Ok(value.has_children() || value.number().is_some_and(|number| number.to_f64() != 0.0))
    })?;
    edit::keep_outermost(&mut matches.targets);
    matches.change(s, args[1], "json.clear", &mut |node, _, discarded| {
        let cleared = match node.view().container() {
            Some(Container::Object) => Node::empty(Container::Object),
            Some(Container::Array(_)) => Node::empty(Container::ARRAY),
            None => Node::number(Number::Integer(0)),
        };
        discarded.replace(node, cleared);
    })?;
    out.count(matches.targets.len());
    Ok(())
}
