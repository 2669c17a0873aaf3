//! A heap sort, since each use of the standard library's sort adds some kilobytes to the download.

#[inline(never)]
pub fn heap_sort<T>(items: &mut [T], is_less: &dyn Fn(&T, &T) -> bool) {
    if items.is_sorted_by(is_less) {
        return;
    }
    (0..items.len() / 2).rev().for_each(|parent| sift_down(items, parent, is_less));
    for end in (1..items.len()).rev() {
        items.swap(0, end);
        sift_down(&mut items[..end], 0, is_less);
    }
}

#[inline(never)]
fn sift_down<T>(heap: &mut [T], mut parent: usize, is_less: &dyn Fn(&T, &T) -> bool) {
    while let Some(children @ [first, ..]) = heap.get(2 * parent + 1..) {
        let larger =
            2 * parent + 1 + usize::from(children.get(1).is_some_and(|second| is_less(first, second)));
        if !is_less(&heap[parent], &heap[larger]) {
            return;
        }
        heap.swap(parent, larger);
        parent = larger;
    }
}
