//! JSON.SET, JSON.MSET and JSON.MERGE.

use super::writing::{Copies, Matches, budget, edit_root};
use super::{NO_PATH, check, extras, parse_path, parse_value};
use crate::datatypes::json::edit::{self, Place, Target};
use crate::datatypes::json::limits::{Budget, MAX_DEPTH, TOO_DEEP};
use crate::datatypes::json::parse::Rounding;
use crate::datatypes::json::path::{Ending, is_root};
use crate::datatypes::json::value::{Discarded, Node, View, flat};
use crate::datatypes::prelude::*;
use crate::types::blob::Blob;
use crate::types::table::Table;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    Set,
    IfAbsent,
    IfPresent,
    Merge,
}

/// A write whose path has been resolved.
struct Write {
    value: Node,
    /// `None` for the root. With `member`, the one target is the object that gains it.
    matches: Option<Matches>,
    member: Option<Box<[u8]>>,
}

impl Write {
    /// `None` if there is nothing to write.
    fn resolve(
        root: Option<View>,
        path: &[u8],
        value: Node,
        mode: Mode,
        budget: &mut Budget,
    ) -> Outcome<Option<Self>> {
        let root = match (root, mode) {
            (None, Mode::IfPresent) => return Ok(None),
            (Some(_), Mode::IfAbsent) if is_root(path) => return Ok(None),
            _ if is_root(path) => return Ok(Some(Self { value, matches: None, member: None })),
            _ => root.ok_or("ERR new objects must be created at the root")?,
        };
        let path = parse_path(path)?;
        budget.extend(root.size());
        let mut matches = Matches::in_value(root, &path, budget, &mut |_| Ok(true))?;
        match (mode, matches.count) {
            (Mode::IfPresent, 0) => return Ok(None),
            (Mode::IfAbsent, 1..) if path.is_single() => return Ok(None),
            (Mode::IfAbsent, _) | (_, 0) => {}
            _ => {
                if mode != Mode::Merge {
                    edit::keep_outermost(&mut matches.targets);
                }
                return Ok(Some(Self { value, matches: Some(matches), member: None }));
            }
        }
        let (parent, Ending::Name(name)) = path.into_parent().ok_or("Err wrong static path")? else {
            return Err("ERR array index out of range".into());
        };
        let matches = Matches::in_value(root, &parent, budget, &mut |value| Ok(value.is_object()))?;
        Ok((!matches.targets.is_empty()).then(|| Self { value, matches: Some(matches), member: Some(name) }))
    }

    fn fits_in_depth(&self) -> bool {
        let Some(matches) = &self.matches else { return true };
        // Each container takes a header, so a small value need not be walked.
        let most = (self.value.size() / flat::HEADER).min(MAX_DEPTH);
        let above = usize::from(self.member.is_some());
        matches.has_depth_for(above + most) || matches.has_depth_for(above + self.value.view().depth())
    }

    /// For each target.
    fn growth(&self) -> usize {
        self.value.size() + self.member.as_ref().map_or(0, |name| flat::string_size(name.len()))
    }

    fn check_growth(&self, s: &impl Data) -> Outcome {
        self.matches
            .as_ref()
            .map_or(Ok(()), |it| it.check_growth(s, self.growth(), it.memory_of(&self.value)))
    }

    fn set(&mut self, root: &mut Node, discarded: &mut Discarded) {
        let value = std::mem::take(&mut self.value);
        let Some(Matches { targets, .. }) = &self.matches else { return discarded.replace(root, value) };
        let mut copies = Copies::new(value, targets.len());
        edit::apply(root, targets, &mut |node, _| match &self.member {
            Some(name) if node.view().is_object() => {
                discarded.add(node.open().set(name, copies.take()).unwrap_or_default())
            }
            Some(_) => {}
            None => discarded.replace(node, copies.take()),
        });
    }

    /// Outer matches are patched first, so those of each depth are looked for again.
    fn merge(&mut self, root: &mut Node, discarded: &mut Discarded) {
        let patch = self.value.view();
        let Some(Matches { targets, .. }) = &self.matches else { return edit::merge(root, patch, discarded) };
        if !targets.windows(2).any(|pair| pair[1].place.starts_with(&pair[0].place)) {
            return edit::apply(root, targets, &mut |node, _| edit::merge(node, patch, discarded));
        }
        let before = root.clone();
        for depth in 0..=targets.iter().map(|it| it.place.len()).max().unwrap_or(0) {
            let level = followed(&mut targets.iter().filter(|it| it.place.len() == depth), &before, root);
            edit::apply(root, &level, &mut |node, _| edit::merge(node, patch, discarded));
        }
        discarded.add(before);
    }
}

/// Those of the targets in `before` that are still there.
fn followed(targets: &mut dyn Iterator<Item = &Target>, before: &Node, now: &Node) -> Vec<Target> {
    let mut found = Vec::new();
    for Target { place, number } in targets {
        found.extend(
            edit::follow(place, before.view(), now.view()).map(|place| Target { place, number: *number }),
        );
    }
    edit::sort(&mut found);
    found
}

/// It is passed in, so that the code of merging stays out of the part `json`.
type Change = fn(&mut Write, &mut Node, &mut Discarded);

fn write_one(
    s: &mut impl Data,
    args: Args,
    out: &mut Reply,
    mode: Mode,
    rounding: Option<Rounding>,
    change_existing: Change,
) -> Outcome {
    let (key, mut budget) = (args[1], budget(s)(0));
    let value = parse_value(s, args[3], rounding);
    let root = check(s, key)?.map(|document| document.root());
    let old_size = root.map(View::size);
    let Some(mut write) =
        Write::resolve(root, args[2], value?, mode, &mut budget)?.filter(Write::fits_in_depth)
    else {
        out.null();
        return Ok(());
    };
    // A patch for a new place is stored as it is, with its nulls.
    let merges = mode == Mode::Merge && old_size.is_some() && write.member.is_none();
    if let (true, Some(size), None) = (merges && write.value.view().is_object(), old_size, &write.matches) {
        write.matches = Some(Matches {
            targets: vec![Target { place: Place::new(), number: 0 }],
            count: 1,
            size,
            reported: None,
        });
    }
    write.check_growth(s)?;
    edit_root(s, key, &mut |root, discarded| {
        if merges { change_existing(&mut write, root, discarded) } else { write.set(root, discarded) }
    })?;
    s.changed(key, Event::Module(if mode == Mode::Merge { "json.merge" } else { "json.set" }));
    out.ok();
    Ok(())
}

pub fn json_set(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (mode, rounding) = match args[4..] {
        [] => (Mode::Set, None),
        [option] if is(option, "nx") => (Mode::IfAbsent, None),
        [option] if is(option, "xx") => (Mode::IfPresent, None),
        [option] if is(option, "format") || is(option, "fpha") => return Err(Error::arity("json.set")),
        [_] => return Err(Error::SYNTAX),
        _ => (extras::registered()?.set_options)(&args[4..])?,
    };
    write_one(s, args, out, mode, rounding, Write::set)
}

/// Replaces what the path matches, in a value that is not yet stored, with an array of scalars.
pub(super) fn replace_at(
    s: &impl Data,
    root: &mut Node,
    path: &[u8],
    value: Node,
    budget: &mut Budget,
) -> Outcome {
    let mut write =
        Write::resolve(Some(root.view()), path, value, Mode::IfPresent, budget)?.ok_or(NO_PATH)?;
    if !write.matches.as_ref().is_none_or(|matches| matches.has_depth_for(1)) {
        return Err(TOO_DEEP);
    }
    write.check_growth(s)?;
    write.set(root, &mut Discarded::default());
    Ok(())
}

pub(super) fn check_format(word: &[u8]) -> Outcome {
    if matches!(word, b"JSON" | b"STRING") { Ok(()) } else { Err("ERR wrong format".into()) }
}

pub fn json_merge(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    for option in args[4..].chunks(2) {
        if !is(option[0], "format") {
            return Err(Error::SYNTAX);
        }
        check_format(option.get(1).ok_or_else(|| Error::arity("json.merge"))?)?;
    }
    write_one(s, args, out, Mode::Merge, None, Write::merge)
}

/// A key of JSON.MSET.
struct Touched<'a> {
    key: &'a [u8],
    writes: Vec<Write>,
    /// The most that the document can take after those.
    size: usize,
}

pub fn json_mset(s: &mut impl Data, args: Args, out: &mut Reply) -> Outcome {
    let (triples, []) = args[1..].as_chunks() else { return Err(Error::arity("json.mset")) };
    let (mut touched, mut budget, mut memory) = (Vec::<Touched>::new(), budget(s)(0), 0);
    let mut numbers = Table::<Blob>::default();
    for [key, path, text] in triples {
        let value = parse_value(s, text, None);
        let root = check(s, key)?.map(|document| document.root());
        let size = root.map_or(0, View::size);
        let write = Write::resolve(root, path, Node::default(), Mode::Set, &mut budget)?;
        let (value, Some(mut write)) = (value?, write) else { continue };
        write.value = value;
        if !write.fits_in_depth() {
            return Err(TOO_DEEP);
        }
        let number = numbers.get(key).map_or(touched.len(), |it| flat::little_endian(it.tail()) as usize);
        if number == touched.len() {
            numbers.insert(Blob::new(key, &number.to_le_bytes()));
            touched.push(Touched { key, writes: Vec::new(), size });
        }
        let (entry, growth) = (&mut touched[number], write.growth());
        if let Some(matches) = &mut write.matches {
            matches.size = entry.size;
            matches.check_growth(s, growth, 0)?;
            entry.size += growth * matches.targets.len();
            memory += matches.targets.len() as u64 * matches.memory_of(&write.value) as u64;
        } else {
            entry.size = growth;
        }
        entry.writes.push(write);
    }
    s.ensure_room(memory)?;
    for Touched { key, mut writes, .. } in touched {
        edit_root(s, key, &mut |root, discarded| set_each(root, &mut writes, discarded))?;
        s.changed(key, Event::Module("json.mset"));
    }
    out.ok();
    Ok(())
}

/// All the writes were resolved before the first, which may move or remove the places of the others.
fn set_each(root: &mut Node, writes: &mut [Write], discarded: &mut Discarded) {
    let before = if writes.len() > 1 { root.clone() } else { Node::default() };
    for (number, write) in writes.iter_mut().enumerate() {
        if let Some(matches) = write.matches.as_mut().filter(|_| number > 0) {
            matches.targets = followed(&mut matches.targets.iter(), &before, root);
        }
        write.set(root, discarded);
    }
    discarded.add(before);
}
