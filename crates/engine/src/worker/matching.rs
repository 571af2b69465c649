//! Matching in the standard's order, in constant time at any depth.
//!
//! Both queues keep arrival order. Most matches are near the front and are found by looking. When one is not, the
//! entries not yet indexed go into a hash table, each at most once per kind of wildcard, so programs that receive in
//! order never hash at all.

use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;
use slab::Slab;

use crate::{ANY_SOURCE, ANY_TAG};

/// How many entries are looked at before the index is used.
const GLANCE: usize = 8;
const NONE: u32 = u32::MAX;
/// The views of a queue are numbered by their wildcards: bit 0 for any source, bit 1 for any tag.
const VIEWS: usize = 4;

/// A message's address, or with wildcards a receive's pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub context: u64,
    pub source: i32,
    pub tag: i32,
}

impl Hash for Envelope {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u128(
            u128::from(self.context) << 64 | u128::from(self.source as u32) << 32 | u128::from(self.tag as u32),
        );
    }
}

impl Envelope {
    #[inline(always)]
    pub fn accepts(self, message: Self) -> bool {
        self.context == message.context
            && (self.source == message.source || self.source == ANY_SOURCE)
            && (self.tag == message.tag || self.tag == ANY_TAG)
    }

    #[inline]
    fn view(self) -> usize {
        usize::from(self.source == ANY_SOURCE) | usize::from(self.tag == ANY_TAG) << 1
    }

    #[inline]
    fn seen_in(self, view: usize) -> Self {
        Self {
            context: self.context,
            source: if view & 1 == 0 { self.source } else { ANY_SOURCE },
            tag: if view & 2 == 0 { self.tag } else { ANY_TAG },
        }
    }
}

/// An entry's neighbours in a list, or a list's last and first entries.
#[derive(Clone, Copy)]
struct Links {
    previous: u32,
    next: u32,
}

const UNLINKED: Links = Links { previous: NONE, next: NONE };

struct Node<T> {
    envelope: Envelope,
    in_order: Links,
    in_view: [Links; VIEWS],
    /// A bit per view. In each, the indexed entries are the oldest ones.
    indexed: u8,
    queued: bool,
    value: T,
}

/// Entries in arrival order, under ids that last until [`Queue::remove`].
pub struct Queue<T> {
    nodes: Slab<Node<T>>,
    order: Links,
    index: HashMap<Envelope, Links>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { nodes: Slab::new(), order: UNLINKED, index: HashMap::default() }
    }
}

impl<T> Queue<T> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.order.next == NONE
    }

    #[inline(always)]
    fn node(&mut self, id: u32) -> &mut Node<T> {
        &mut self.nodes[id as usize]
    }

    #[inline(always)]
    pub fn push(&mut self, envelope: Envelope, value: T) -> u32 {
        let last = self.order.previous;
        let in_order = Links { previous: last, next: NONE };
        let node = Node { envelope, in_order, in_view: [UNLINKED; VIEWS], indexed: 0, queued: true, value };
        let id = self.nodes.insert(node) as u32;
        match last {
            NONE => self.order.next = id,
            last => self.node(last).in_order.next = id,
        }
        self.order.previous = id;
        id
    }

    #[inline]
    pub fn get(&mut self, id: u32) -> (Envelope, &mut T) {
        let node = self.node(id);
        (node.envelope, &mut node.value)
    }

    /// Whether `id` has been through [`Queue::withdraw`] and not yet through [`Queue::remove`].
    pub fn is_withdrawn(&self, id: u32) -> bool {
        self.nodes.get(id as usize).is_some_and(|node| !node.queued)
    }

    /// The entries that can still be matched, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (u32, Envelope, &T)> {
        let present = |id| (id != NONE).then_some(id);
        std::iter::successors(present(self.order.next), move |&id| present(self.nodes[id as usize].in_order.next))
            .map(|id| (id, self.nodes[id as usize].envelope, &self.nodes[id as usize].value))
    }

    /// Hides an entry from matching, and keeps its id.
    #[inline(always)]
    pub fn withdraw(&mut self, id: u32) {
        let node = self.node(id);
        if !std::mem::take(&mut node.queued) {
            return;
        }
        let (Links { previous, next }, indexed) = (node.in_order, node.indexed);
        match previous {
            NONE => self.order.next = next,
            previous => self.node(previous).in_order.next = next,
        }
        match next {
            NONE => self.order.previous = previous,
            next => self.node(next).in_order.previous = previous,
        }
        if indexed != 0 {
            self.unindex(id);
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, id: u32) -> (Envelope, T) {
        self.withdraw(id);
        let node = self.nodes.remove(id as usize);
        (node.envelope, node.value)
    }

    #[inline(never)]
    fn unindex(&mut self, id: u32) {
        let Node { envelope, in_view, indexed, .. } = *self.node(id);
        for view in (0..VIEWS).filter(|view| indexed & 1 << view != 0) {
            let (key, Links { previous, next }) = (envelope.seen_in(view), in_view[view]);
            if previous == NONE && next == NONE {
                self.index.remove(&key);
                continue;
            }
            match previous {
                NONE => self.index.get_mut(&key).expect("indexed").next = next,
                previous => self.node(previous).in_view[view].next = next,
            }
            match next {
                NONE => self.index.get_mut(&key).expect("indexed").previous = previous,
                next => self.node(next).in_view[view].previous = previous,
            }
        }
    }

    /// The oldest entry that `fits`, if a look at the front settles it. Once there is an index, only the first entry
    /// is worth that look.
    #[inline(always)]
    fn glance(&self, fits: impl Fn(Envelope) -> bool) -> Result<Option<u32>, TooDeep> {
        let mut id = self.order.next;
        for _ in 0..GLANCE {
            let Some(node) = self.nodes.get(id as usize) else { return Ok(None) };
            if fits(node.envelope) {
                return Ok(Some(id));
            }
            if node.indexed != 0 {
                break;
            }
            id = node.in_order.next;
        }
        Err(TooDeep)
    }

    /// Brings a view's index up to date, and tells `on_entry` of each entry added.
    #[inline(always)]
    fn index_view(&mut self, view: usize, mut on_entry: impl FnMut(Envelope, &mut T)) {
        let (mut id, mut older) = (NONE, self.order.previous);
        while older != NONE && self.node(older).indexed & 1 << view == 0 {
            (id, older) = (older, self.node(older).in_order.previous);
        }
        while id != NONE {
            let key = self.node(id).envelope.seen_in(view);
            let last = match self.index.entry(key) {
                Entry::Occupied(mut list) => std::mem::replace(&mut list.get_mut().previous, id),
                Entry::Vacant(place) => {
                    place.insert(Links { previous: id, next: id });
                    NONE
                }
            };
            if last != NONE {
                self.node(last).in_view[view].next = id;
            }
            let node = self.node(id);
            node.in_view[view] = Links { previous: last, next: NONE };
            node.indexed |= 1 << view;
            on_entry(node.envelope, &mut node.value);
            id = node.in_order.next;
        }
    }

    /// In a queue of messages, the oldest that `pattern` accepts.
    #[inline(always)]
    pub fn find(&mut self, pattern: Envelope) -> Option<u32> {
        self.glance(|message| pattern.accepts(message)).unwrap_or_else(|TooDeep| self.look_up(pattern))
    }

    #[inline(never)]
    fn look_up(&mut self, pattern: Envelope) -> Option<u32> {
        self.index_view(pattern.view(), |_, _| ());
        self.index.get(&pattern).map(|list| list.next)
    }
}

struct TooDeep;

/// Receives that wait for their message.
pub struct Posted<T> {
    /// Each with its age, set when it is indexed.
    queue: Queue<(u64, T)>,
    indexed_so_far: u64,
    /// A bit per kind of wildcard that may be in the index.
    wildcards: u8,
}

impl<T> Default for Posted<T> {
    fn default() -> Self {
        Self { queue: Queue::default(), indexed_so_far: 0, wildcards: 0 }
    }
}

impl<T> Posted<T> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.queue.is_empty()
    }

    #[inline(always)]
    pub fn push(&mut self, pattern: Envelope, value: T) -> u32 {
        self.queue.push(pattern, (0, value))
    }

    #[inline(always)]
    pub fn remove(&mut self, id: u32) -> T {
        self.queue.remove(id).1.1
    }

    /// Removes the oldest receive that accepts `message`.
    #[inline(always)]
    pub fn take(&mut self, message: Envelope) -> Option<T> {
        let id =
            self.queue.glance(|pattern| pattern.accepts(message)).unwrap_or_else(|TooDeep| self.look_up(message))?;
        Some(self.remove(id))
    }

    #[inline(never)]
    fn look_up(&mut self, message: Envelope) -> Option<u32> {
        if self.queue.index.is_empty() {
            self.wildcards = 0;
        }
        self.queue.index_view(0, |pattern, (age, _)| {
            self.indexed_so_far += 1;
            *age = self.indexed_so_far;
            self.wildcards |= 1 << pattern.view();
        });
        let Queue { nodes, index, .. } = &self.queue;
        let first_in = |view| index.get(&message.seen_in(view)).map(|list| list.next);
        if self.wildcards == 1 {
            return first_in(0);
        }
        let present = (0..VIEWS).filter(|view| self.wildcards & 1 << view != 0);
        present.filter_map(first_in).min_by_key(|&id| nodes[id as usize].value.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Clone, Debug)]
    enum Step {
        Arrive(Envelope),
        Receive(Envelope),
        Cancel(prop::sample::Index),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let message = || (0..2u64, 0..4, 0..6).prop_map(|(context, source, tag)| Envelope { context, source, tag });
        let view = prop_oneof![4 => Just(0), 1 => 0..VIEWS];
        let pattern = (message(), view).prop_map(|(envelope, view)| Step::Receive(envelope.seen_in(view)));
        // Bursts, so that both queues grow deep.
        let burst = prop_oneof![
            4 => prop::collection::vec(message().prop_map(Step::Arrive), 1..40),
            4 => prop::collection::vec(pattern, 1..40),
            1 => prop::collection::vec(any::<prop::sample::Index>().prop_map(Step::Cancel), 1..4),
        ];
        prop::collection::vec(burst, 1..16).prop_map(|bursts| bursts.concat())
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn matches_as_two_plain_lists_would(steps in steps()) {
            let (mut posted, mut unexpected) = (Posted::default(), Queue::default());
            let mut receives: Vec<(Envelope, usize, u32)> = Vec::new();
            let mut messages: Vec<(Envelope, usize)> = Vec::new();
            for (name, step) in steps.into_iter().enumerate() {
                match step {
                    Step::Arrive(message) => {
                        let expected = receives.iter().position(|receive| receive.0.accepts(message));
                        prop_assert_eq!(posted.take(message), expected.map(|at| receives.remove(at).1));
                        if expected.is_none() {
                            unexpected.push(message, name);
                            messages.push((message, name));
                        }
                    }
                    Step::Receive(pattern) => {
                        let expected = messages.iter().position(|message| pattern.accepts(message.0));
                        let found = unexpected.find(pattern).map(|id| unexpected.remove(id));
                        prop_assert_eq!(found, expected.map(|at| messages.remove(at)));
                        if found.is_none() {
                            receives.push((pattern, name, posted.push(pattern, name)));
                        }
                    }
                    Step::Cancel(which) if !receives.is_empty() => {
                        let (_, name, id) = receives.remove(which.index(receives.len()));
                        prop_assert_eq!(posted.remove(id), name);
                    }
                    Step::Cancel(_) => {}
                }
                prop_assert_eq!(unexpected.iter().map(|entry| (entry.1, *entry.2)).collect::<Vec<_>>(), messages.clone());
            }
        }
    }
}
