//! Changes a document at the places that a path has matched. Nothing here fails, so commands check first.

use smallvec::SmallVec;

use super::sort::heap_sort;
use super::value::{Container, Discarded, Node, Shape, Tree, View};

/// A position in each container, from the root down.
pub type Place = SmallVec<[u32; 4]>;

/// Beyond so many, and beyond that share of an array, elements are removed by building the array again.
const MAX_REMOVED_SINGLY: usize = 64;

pub struct Target {
    pub place: Place,
    /// Its number among the path's matches.
    pub number: usize,
}

/// Takes a value, and the targets that are at its place.
pub type Change<'a> = &'a mut dyn FnMut(&mut Node, &[Target]);

/// Puts each place before those inside it.
pub fn sort(targets: &mut [Target]) {
    heap_sort(targets, &|left, right| (&left.place[..], left.number) < (&right.place[..], right.number));
}

/// Drops the sorted targets that repeat another or lie inside it.
pub fn keep_outermost(targets: &mut Vec<Target>) {
    targets.dedup_by(|later, earlier| later.place.starts_with(&earlier.place));
}

/// Inner places are changed before outer ones, so that no change moves a place that is yet to come.
pub fn apply(root: &mut Node, sorted: &[Target], change: Change) {
    apply_below(root, sorted, 0, change);
}

fn apply_below(node: &mut Node, targets: &[Target], depth: usize, change: Change) {
    let (own, inner) = targets.split_at(targets.partition_point(|it| it.place.len() == depth));
    if let [first, .., last] = inner
        && first.place[depth] != last.place[depth]
    {
        node.open();
    }
    for group in inner.chunk_by(|left, right| left.place[depth] == right.place[depth]) {
        node.edit_child(group[0].place[depth] as usize, &mut |child| {
            apply_below(child, group, depth + 1, change)
        });
    }
    if !own.is_empty() {
        change(node, own);
    }
    node.settle();
}

/// The target that Redis changes last in a command that moves elements. It goes from the inside out, through an
/// array from its end, and through an object in the order of the names.
pub fn last_inside_out<'a>(mut value: View, mut sorted: &'a [Target]) -> Option<&'a Target> {
    let mut depth = 0;
    while sorted.first()?.place.len() > depth {
        let mut groups = sorted.chunk_by(|left, right| left.place[depth] == right.place[depth]);
        let child = |group: &[Target]| value.child(group[0].place[depth] as usize);
        sorted = match value.is_array() {
            true => groups.next()?,
            false => groups.max_by_key(|group| child(group).map(|it| it.name()))?,
        };
        (value, depth) = (child(sorted)?.value, depth + 1);
    }
    sorted.iter().take_while(|target| target.place.len() == depth).last()
}

/// Leaves the array open. The positions ascend, and `count` is their number.
pub fn remove_elements(
    array: &mut Node,
    count: usize,
    positions: &mut dyn DoubleEndedIterator<Item = usize>,
    discarded: &mut Discarded,
) {
    let tree = array.open();
    if count <= MAX_REMOVED_SINGLY.max(tree.count() / MAX_REMOVED_SINGLY) {
        return positions.rev().for_each(|position| discarded.add(tree.remove(position)));
    }
    let mut kept = Tree::new(if count < tree.count() { tree.container() } else { Container::ARRAY });
    let mut removed = positions.next();
    for position in 0..tree.count() {
        if removed == Some(position) {
            removed = positions.next();
        } else {
            kept.push(tree.node(position).clone());
        }
    }
    discarded.replace(array, kept.into());
}

/// Applies a merge patch of RFC 7396.
pub fn merge(node: &mut Node, patch: View, discarded: &mut Discarded) {
    if !patch.is_object() {
        return discarded.replace(node, Node::of_view(patch));
    }
    if !node.view().is_object() {
        discarded.replace(node, Node::empty(Container::Object));
    }
    let object = node.open();
    for child in patch.children() {
        match (object.position_of(child.name()), child.value.shape()) {
            (None, Shape::Null) => {}
            (Some(position), Shape::Null) => discarded.add(object.remove(position)),
            (Some(position), _) => object.edit(position, &mut |member| merge(member, child.value, discarded)),
            (None, _) => {
                let mut member = Node::default();
                merge(&mut member, child.value, discarded);
                object.set(child.name(), member);
            }
        }
    }
    node.settle();
}

/// Finds what was at a place of `before` in a later state of the document. Members go by name, as they may have moved.
pub fn follow(place: &[u32], mut before: View, mut now: View) -> Option<Place> {
    let mut followed = Place::new();
    for position in place.iter().map(|it| *it as usize) {
        let old = before.child(position)?;
        let (position, new) = match before.is_object() {
            true => now.member(old.name())?,
            false => (position, now.child(position).filter(|_| now.is_array())?.value),
        };
        followed.push(position as u32);
        (before, now) = (old.value, new);
    }
    Some(followed)
}
