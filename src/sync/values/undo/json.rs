//! Undoing writes to a JSON document, with the order of its members.
//!
//! The document before the write shares with the one after it all that the write has not touched, and the comparison
//! skips that. An edit names its value by a *place*, which is a position in each container, in four bytes each.
//! Values are in CBOR.

use super::edit::{MISFIT, text, up_to};
use crate::datatypes::json::document::Document;
use crate::datatypes::json::edit::{self, Place, Target};
use crate::datatypes::json::limits::MAX_DEPTH;
use crate::datatypes::json::value::{Child, Container, Discarded, Node, Tree, View};
use crate::datatypes::json::{decode, encode};
use crate::keyspace::Keyspace;
use crate::resp::{Args, Outcome};
use crate::sync::values::Tail;

/// A container of this size takes about as much to save whole.
const SMALL: usize = 96;

pub fn write_difference(out: &mut Vec<u8>, key: &[u8], old: View, new: View) {
    Comparison { out, key, place: Vec::new() }.values(old, new);
}

fn is_same(old: View, new: View) -> bool {
    match (old, new) {
        (View::Flat(old), View::Flat(new)) => std::ptr::eq(old, new) || old == new,
        _ => old.address() == new.address(),
    }
}

/// Goes through two containers side by side from these positions, and gives the children that differ, each with its
/// distance from the start.
fn differing<'a>(
    [old, new]: [View<'a>; 2],
    [old_start, new_start]: [usize; 2],
) -> impl Iterator<Item = (usize, Child<'a>, Child<'a>)> {
    let (mut olds, mut news) = (old.children(), new.children());
    let (mut skipped, mut distance) = ([old_start, new_start], 0);
    std::iter::from_fn(move || {
        loop {
            let (old_child, new_child) = (olds.nth(skipped[0])?, news.nth(skipped[1])?);
            let shared = match (old, new) {
                (View::Tree(old), View::Tree(new)) => {
                    old.shared_with(old_start + distance, new, new_start + distance)
                }
                _ => 0,
            };
            skipped = [shared.saturating_sub(1); 2];
            distance += shared.max(1);
            if old_child.name() != new_child.name() || !is_same(old_child.value, new_child.value) {
                return Some((distance - 1, old_child, new_child));
            }
        }
    })
}

fn cbor(value: View) -> Vec<u8> {
    let mut bytes = Vec::new();
    encode(&mut bytes, value);
    bytes
}

struct Comparison<'a> {
    out: &'a mut Vec<u8>,
    key: &'a [u8],
    place: Vec<u8>,
}

impl Comparison<'_> {
    fn values(&mut self, old: View, new: View) {
        match old.container().filter(|it| old.size() > SMALL && new.container() == Some(*it)) {
            _ if is_same(old, new) => {}
            Some(Container::Object) => self.objects(old, new),
            // An array that is rounded stays so, as it gets back only numbers that it had.
            Some(Container::Array(_)) => self.arrays(old, new),
            None => Tail::of(&[&self.place, &cbor(old)]).write_edit(self.out, self.key, "VALUE"),
        }
    }

    fn children(&mut self, position: usize, old: View, new: View) {
        self.place.extend((position as u32).to_le_bytes());
        self.values(old, new);
        self.place.truncate(self.place.len() - 4);
    }

    fn arrays(&mut self, old: View, new: View) {
        let (old_len, new_len) = (old.count(), new.count());
        let mut changed = differing([old, new], [0, 0]);
        if old_len == new_len {
            return changed.for_each(|(position, old, new)| self.children(position, old.value, new.value));
        }
        let common = old_len.min(new_len);
        let start = changed.next().map_or(common, |(position, ..)| position);
        // The rest is compared with the ends side by side.
        let starts = [start + old_len - common, start + new_len - common];
        let unlike = differing([old, new], starts).last().map_or(0, |(distance, ..)| distance + 1);
        let mut words = Tail::of(&[&self.place, &text(start), &text(starts[1] + unlike - start)]);
        for child in old.children().skip(start).take(starts[0] + unlike - start) {
            words.push(&cbor(child.value));
        }
        words.write_edit(self.out, self.key, "CHILDREN");
    }

    /// Each member is moved back to its position, from the first on. That leaves the new members at the end.
    fn objects(&mut self, old: View, new: View) {
        let (old_len, mut len) = (old.count(), new.count());
        let changed = differing([old, new], [0, 0]).map(|(position, old, new)| (position, old, Some(new)));
        let beyond = (len..).zip(old.children().skip(len)).map(|(position, old)| (position, old, None));
        for (position, member, in_its_place) in changed.chain(beyond) {
            let mut now = in_its_place.filter(|it| it.name() == member.name()).map(|it| it.value);
            if now.is_none() {
                now = new.member(member.name()).map(|(_, value)| value);
                let mut words = Tail::of(&[&self.place, &text(position), member.name()]);
                if now.is_none() {
                    words.push(&cbor(member.value));
                    len += 1;
                }
                words.write_edit(self.out, self.key, "MEMBER");
            }
            if let Some(now) = now {
                self.children(position, member.value, now);
            }
        }
        if len > old_len {
            Tail::of(&[&self.place, &text(old_len), &text(len - old_len)])
                .write_edit(self.out, self.key, "CHILDREN");
        }
    }
}

/// - `VALUE place value` replaces a value.
/// - `CHILDREN place at count value...` puts the values in the place of `count` children. An object can only lose its
///   last members.
/// - `MEMBER place position name [value]` swaps a member into a position, after adding it if it comes with a value.
pub fn edit(keys: &mut Keyspace, key: &[u8], edit: &[u8], words: Args) -> Outcome {
    let [place, words @ ..] = words else { return Err(MISFIT) };
    let place: Place = place.as_chunks().0.iter().map(|it| u32::from_le_bytes(*it)).collect();
    let document = keys.get_mut::<Document>(key)?.ok_or(MISFIT)?;
    let target =
        place.iter().try_fold(document.root(), |it, at| Some(it.child(*at as usize)?.value)).ok_or(MISFIT)?;
    let read = |word: &[u8], above: usize| {
        decode(word).filter(|it| place.len() + above + it.view().depth() <= MAX_DEPTH).ok_or(MISFIT)
    };
    let mut discarded = Discarded::default();
    let change: &mut dyn FnMut(&mut Node, &[Target]) = match (edit, words) {
        (b"VALUE", [value]) => {
            let (mut value, discarded) = (read(value, 0)?, &mut discarded);
            &mut move |node, _| discarded.replace(node, std::mem::take(&mut value))
        }
        (b"CHILDREN", [at, count, values @ ..]) if target.container().is_some() => {
            let (at, discarded) = (up_to(at, target.count())?, &mut discarded);
            let end = at + up_to(count, target.count() - at)?;
            if target.is_object() && (end < target.count() || !values.is_empty()) {
                return Err(MISFIT);
            }
            let mut values = values.iter().map(|word| read(word, 1)).collect::<Outcome<Vec<_>>>()?;
            &mut move |node, _| {
                let tree = node.open();
                (end..).zip(values.drain(..)).for_each(|(position, value)| tree.insert(position, value));
                (at..end).rev().for_each(|position| discarded.add(tree.remove(position)));
            }
        }
        (b"MEMBER", [position, name, value @ ..]) if target.is_object() && str::from_utf8(name).is_ok() => {
            let (mut value, from) = match (value, target.member(name)) {
                ([value], None) => (Some(read(value, 1)?), target.count()),
                ([], Some((from, _))) => (None, from),
                _ => return Err(MISFIT),
            };
            let position = up_to(position, from)?;
            &mut move |node, _| {
                let object = node.open();
                if let Some(value) = value.take() {
                    object.set(name, value);
                }
                if from != position {
                    [from, position, from].into_iter().for_each(|it| swap_with_last(object, it));
                }
            }
        }
        _ => return Err(MISFIT),
    };
    edit::apply(&mut document.0, &[Target { place, number: 0 }], change);
    if let Some(pieces) = discarded.into_pieces() {
        keys.garbage.start_freeing(0, pieces);
    }
    Ok(())
}

fn swap_with_last(object: &mut Tree, position: usize) {
    let name = object.name(position).to_vec();
    let value = object.remove(position);
    object.set(&name, value);
}
