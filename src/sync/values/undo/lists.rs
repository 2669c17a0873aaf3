//! Undoing writes to a list.

use std::rc::Rc;

use super::Saved;
use super::edit::{MISFIT, text, up_to};
use crate::datatypes::collection::{end_range, pop_count};
use crate::resp::{Args, Outcome, write_command};
use crate::sync::values::Tail;
use crate::text::element::Element;
use crate::types::limits::Limits;
use crate::types::list::{End, List};
use crate::types::list_node::Node;

pub fn write_pop(out: &mut Vec<u8>, key: &[u8], end: End, count: usize) {
    if count > 0 {
        write_command(out, &[if end == End::Front { b"LPOP" } else { b"RPOP" }, key, &text(count)]);
    }
}

pub fn save_end(key: &[u8], list: &List, end: End, args: Args) -> Option<Saved> {
    let indexes = end_range(end, pop_count(args).ok()?.unwrap_or(1), list.len());
    let (push, inner_end) = if end == End::Front { (b"LPUSH", End::Back) } else { (b"RPUSH", End::Front) };
    let (mut out, mut elements) = (Vec::new(), Tail::default());
    list.for_each(indexes, inner_end, |element| elements.push(&element.text()));
    elements.write_if_any(&mut out, &[push, key]);
    Some(Saved::Popped(out, list.len()))
}

fn nodes_of(list: &List) -> Vec<Node> {
    match list {
        List::Packed(pack) => vec![Node::new(pack.clone())],
        List::Chunked(chunks) => chunks.frozen().collect(),
    }
}

fn address(node: &Node) -> usize {
    match node {
        Node::Plain(pack) => Rc::as_ptr(pack).addr(),
        Node::Compressed(compressed) => Rc::as_ptr(compressed).addr(),
    }
}

/// The nodes that both lists still share are unchanged, so only the gaps between those are compared.
pub fn write_difference(out: &mut Vec<u8>, key: &[u8], old: &List, new: &List) {
    let (old, new) = (nodes_of(old), nodes_of(new));
    let (mut old, mut new, mut at) = (&old[..], &new[..], 0);
    while !old.is_empty() || !new.is_empty() {
        let (old_gap, new_gap) = next_shared(old, new);
        if old_gap + new_gap > 0 {
            write_gap(out, key, at, &old[..old_gap], &new[..new_gap]);
        }
        let (passed, rest) = old.split_at(old.len().min(old_gap + 1));
        at += passed.iter().map(Node::len).sum::<usize>();
        (old, new) = (rest, new.get(new_gap + 1..).unwrap_or_default());
    }
}

/// The indexes of the first node that both have, or else their lengths.
fn next_shared(old: &[Node], new: &[Node]) -> (usize, usize) {
    // Each round looks at four times as many, so the search costs what the gaps are long.
    let mut reach = 1;
    loop {
        let mut near: Vec<_> = new.iter().take(reach).map(|node| address(node) as u64).zip(0..).collect();
        crate::sync::values::patch::sort(&mut near);
        let find = |node| near.binary_search_by_key(&(address(node) as u64), |it| it.0).ok();
        match old.iter().take(reach).enumerate().find_map(|(index, node)| Some((index, near[find(node)?].1)))
        {
            Some(found) => return found,
            None if reach >= old.len().max(new.len()) => return (old.len(), new.len()),
            None => reach *= 4,
        }
    }
}

/// `at` is the index of the gap, once all before it is as it was.
fn write_gap(out: &mut Vec<u8>, key: &[u8], at: usize, old: &[Node], new: &[Node]) {
    let packs = [old, new].map(|nodes| nodes.iter().map(Node::read).collect::<Vec<_>>());
    let [old, new] = packs.each_ref().map(|packs| packs.iter().flat_map(|it| it.iter()).collect::<Vec<_>>());
    let is_same = |(old, new): &(&Element, &Element)| *old.text() == *new.text();
    let before = old.iter().zip(&new).take_while(is_same).count();
    let after = old[before..].iter().rev().zip(new[before..].iter().rev()).take_while(is_same).count();
    let (lost, gained) = (&old[before..old.len() - after], new.len() - before - after);
    if lost.len() + gained > 0 {
        let mut words = Tail::of(&[&text(at + before), &text(gained)]);
        lost.iter().for_each(|element| words.push(&element.text()));
        words.write_edit(out, key, "ELEMENTS");
    }
}

/// `ELEMENTS at count element...` puts the elements in the place of `count` others.
pub fn edit(list: &mut List, words: Args, limits: &Limits) -> Outcome {
    let [at, count, elements @ ..] = words else { return Err(MISFIT) };
    let at = up_to(at, list.len())?;
    let count = up_to(count, list.len() - at)?;
    if count == list.len() + elements.len() {
        return Err(MISFIT);
    }
    list.expect(elements.len(), elements.iter().map(|element| element.len()).sum(), limits);
    if at == 0 {
        elements.iter().rev().for_each(|element| list.push(End::Front, element, limits));
    } else {
        for (index, element) in (at..).zip(elements) {
            match index == list.len() {
                true => list.push(End::Back, element, limits),
                false => list.insert(index - 1, End::Back, element, limits),
            }
        }
    }
    list.remove(at + elements.len()..at + elements.len() + count, limits);
    Ok(())
}
