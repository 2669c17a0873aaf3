//! The course of a write: find the matches, check the limits, and only then change the document.

use super::replies::{self, Format};
use super::{NO_KEY, OTHER_TYPE, check, parse_path};
use crate::datatypes::json::document::Document;
use crate::datatypes::json::edit::{self, Place, Target};
use crate::datatypes::json::limits::{Budget, MAX_DEPTH, MAX_SIZE, TOO_LARGE};
use crate::datatypes::json::path::{Path, is_legacy};
use crate::datatypes::json::print::Layout;
use crate::datatypes::json::value::{Discarded, Node, View};
use crate::datatypes::prelude::*;

/// Whether a command works on a match. An error refuses the whole command.
pub type Suits<'a> = &'a mut dyn FnMut(View) -> Outcome<bool>;

/// As [`edit::Change`], with a place for what it removes.
pub type Change<'a> = &'a mut dyn FnMut(&mut Node, &[Target], &mut Discarded);

pub struct Matches {
    /// The suitable ones, sorted.
    pub targets: Vec<Target>,
    /// With the unsuitable ones.
    pub count: usize,
    /// The document's.
    pub size: usize,
    /// The number of the match whose result a legacy path gives.
    pub reported: Option<usize>,
}

pub fn budget(s: &impl Data) -> fn(usize) -> Budget {
    if s.is_replaying() { Budget::for_replay } else { Budget::new }
}

impl Matches {
    pub fn in_value(root: View, path: &Path, budget: &mut Budget, suits: Suits) -> Outcome<Self> {
        let (mut targets, mut count) = (Vec::new(), 0);
        path.visit(root, budget, &mut |value, place| {
            if suits(value)? {
                targets.try_reserve(1)?;
                targets.push(Target { place: Place::from_slice(place), number: count });
            }
            count += 1;
            Ok(())
        })?;
        let reported = targets.last().map(|target| target.number);
        edit::sort(&mut targets);
        Ok(Self { targets, count, size: root.size(), reported })
    }

    /// The key must exist.
    pub fn find(s: &mut impl Data, key: &[u8], path: &[u8], suits: Suits) -> Outcome<Self> {
        let budget = budget(s);
        let root = check(s, key)?.ok_or(NO_KEY)?.root();
        Self::in_value(root, &parse_path(path)?, &mut budget(root.size()), suits)
    }

    /// As [`Matches::find`], for a command that moves the elements of arrays.
    pub fn find_arrays(s: &mut impl Data, key: &[u8], path: &[u8], suits: Suits) -> Outcome<Self> {
        let mut matches = Self::find(s, key, path, &mut |value| Ok(value.is_array() && suits(value)?))?;
        if matches.targets.len() > 1 && is_legacy(path) {
            let root = check(s, key)?.ok_or(NO_KEY)?.root();
            matches.reported = edit::last_inside_out(root, &matches.targets).map(|target| target.number);
        }
        Ok(matches)
    }

    /// Whether each target can take a value that is so deep.
    pub fn has_depth_for(&self, depth: usize) -> bool {
        self.targets.iter().all(|target| target.place.len() + depth <= MAX_DEPTH)
    }

    /// For a write that adds at most `bytes` to each target, and takes at most `memory` for it.
    pub fn check_growth(&self, s: &impl Data, bytes: usize, memory: usize) -> Outcome {
        let count = self.targets.len() as u64;
        if self.size as u64 + count * bytes as u64 > MAX_SIZE as u64 {
            return Err(TOO_LARGE);
        }
        // The first copy has been made already, from the command's arguments.
        s.ensure_room(count.saturating_sub(1) * memory as u64)
    }

    /// What a further copy of a value takes.
    pub fn memory_of(&self, value: &Node) -> usize {
        if self.targets.len() > 1 { size_of::<Node>() + value.memory(usize::MAX) } else { 0 }
    }

    /// A place for each match's result.
    pub fn results(&self) -> Vec<Option<Node>> {
        vec![None; self.count]
    }

    /// Changes the targets, if there are any.
    pub fn change(&self, s: &mut impl Data, key: &[u8], event: &'static str, change: Change) -> Outcome {
        if !self.targets.is_empty() {
            edit_root(s, key, &mut |root, discarded| {
                edit::apply(root, &self.targets, &mut |node, targets| change(node, targets, discarded));
            })?;
            s.changed(key, Event::Module(event));
        }
        Ok(())
    }

    /// Replies with each match's result, or for a legacy path with one, or else with `no_match`.
    pub fn reply(
        &self,
        out: &mut Reply,
        path: &[u8],
        results: &[Option<Node>],
        format: Format,
        no_match: Error,
    ) -> Outcome {
        if is_legacy(path) {
            write_result(out, &results[self.reported.ok_or(no_match)?], format);
        } else {
            write_results(out, results, format);
        }
        Ok(())
    }
}

fn write_result(out: &mut Reply, result: &Option<Node>, format: Format) {
    match result {
        Some(node) => replies::write(out, node.view(), format, Layout::default()),
        None => out.null(),
    }
}

pub fn write_results(out: &mut Reply, results: &[Option<Node>], format: Format) {
    out.array(results.len());
    results.iter().for_each(|result| write_result(out, result, format));
}

/// Creates the key if it is absent. The caller reports the change.
pub fn edit_root(
    s: &mut impl Data,
    key: &[u8],
    change: &mut dyn FnMut(&mut Node, &mut Discarded),
) -> Outcome {
    let mut discarded = Discarded::default();
    change(&mut s.keys().get_or_create::<Document>(key).map_err(|_| OTHER_TYPE)?.0, &mut discarded);
    free(s, discarded);
    Ok(())
}

pub fn free(s: &mut impl Data, discarded: Discarded) {
    if let Some(pieces) = discarded.into_pieces() {
        s.keys().garbage.start_freeing(0, pieces);
    }
}

/// Hands out a value once for each target. Each has memory of its own, so that all of it is counted.
pub struct Copies {
    value: Node,
    left: usize,
}

impl Copies {
    pub fn new(value: Node, count: usize) -> Self {
        Self { value, left: count }
    }

    pub fn take(&mut self) -> Node {
        self.left -= 1;
        if self.left == 0 { std::mem::take(&mut self.value) } else { Node::of_view(self.value.view()) }
    }
}
