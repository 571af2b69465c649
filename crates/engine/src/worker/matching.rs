//! Matching in the standard's order, in constant time at any depth.
//!
//! Both queues keep arrival order. Most matches are near the front and are found by looking. When one is not, the
//! entries not yet indexed go into a hash table, each at most once per kind of wildcard, so programs that receive in
//! order never hash at all.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;
use std::hash::{Hash, Hasher};

use foldhash::HashMap;

use super::arena::Arena;
use crate::{ANY_SOURCE, ANY_TAG};

/// How many entries are looked at before the index is used.
const GLANCE: usize = 8;
const NONE: u32 = u32::MAX;
/// The views of a queue are numbered by their wildcards: bit 0 for any source, bit 1 for any tag.
const VIEWS: usize = 4;

/// A message's address, or with wildcards a receive's pattern.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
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
#[derive(Clone, Copy, Default)]
struct Links {
    previous: u32,
    next: u32,
}

const UNLINKED: Links = Links { previous: NONE, next: NONE };

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Standing {
    #[default]
    Free,
    Queued,
    Withdrawn,
}

#[derive(Default)]
struct Node<T> {
    envelope: Envelope,
    in_order: Links,
    in_view: [Links; VIEWS],
    /// A bit per view. In each, the indexed entries are the oldest ones.
    indexed: u8,
    standing: Standing,
    value: T,
}

/// Entries in arrival order, under ids that last until [`Queue::remove`].
pub struct Queue<T> {
    nodes: Arena<Node<T>>,
    order: Links,
    index: HashMap<Envelope, Links>,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self { nodes: Arena::default(), order: UNLINKED, index: HashMap::default() }
    }
}

impl<T: Default> Queue<T> {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.order.next == NONE
    }

    #[inline(always)]
    fn node(&mut self, id: u32) -> &mut Node<T> {
        &mut self.nodes[id]
    }

    pub fn len(&self) -> usize {
        self.nodes.in_use()
    }

    /// Adds an entry, whose value is what an earlier entry left behind.
    #[inline(always)]
    pub fn push(&mut self, envelope: Envelope) -> u32 {
        let (id, last) = (self.nodes.take(), self.order.previous);
        let node = self.node(id);
        (node.envelope, node.in_order) = (envelope, Links { previous: last, next: NONE });
        (node.indexed, node.standing) = (0, Standing::Queued);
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
        self.nodes.get(id).is_some_and(|node| node.standing == Standing::Withdrawn)
    }

    /// The entries that can still be matched, oldest first.
    pub fn iter(&self) -> impl Iterator<Item = (u32, Envelope, &T)> {
        let present = |id| (id != NONE).then_some(id);
        std::iter::successors(present(self.order.next), move |&id| present(self.nodes[id].in_order.next))
            .map(|id| (id, self.nodes[id].envelope, &self.nodes[id].value))
    }

    /// Hides an entry from matching, and keeps its id.
    #[inline(always)]
    pub fn withdraw(&mut self, id: u32) {
        let node = self.node(id);
        if std::mem::replace(&mut node.standing, Standing::Withdrawn) != Standing::Queued {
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

    /// Frees an entry, and lends its value one last time.
    #[inline(always)]
    pub fn remove(&mut self, id: u32) -> (Envelope, &mut T) {
        self.withdraw(id);
        self.nodes.give_back(id);
        self.node(id).standing = Standing::Free;
        self.get(id)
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
            let Some(node) = self.nodes.get(id) else { return Ok(None) };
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

    /// Brings a view's index up to date.
    #[inline(always)]
    fn index_view(&mut self, view: usize) {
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
            id = node.in_order.next;
        }
    }

    /// Whether a glance shows that `pattern` accepts no message in this queue.
    #[inline(always)]
    pub fn surely_lacks(&self, pattern: Envelope) -> bool {
        matches!(self.glance(|message| pattern.accepts(message)), Ok(None))
    }

    /// In a queue of messages, the oldest that `pattern` accepts. With `to_take`, the caller withdraws it next.
    #[inline(always)]
    pub fn find(&mut self, pattern: Envelope, to_take: bool) -> Option<u32> {
        let look_up = |queue: &mut Self| queue.look_up(pattern.context, pattern.source, pattern.tag, to_take);
        self.glance(|message| pattern.accepts(message)).unwrap_or_else(|TooDeep| look_up(self))
    }

    #[inline(never)]
    fn look_up(&mut self, context: u64, source: i32, tag: i32, to_take: bool) -> Option<u32> {
        let pattern = Envelope { context, source, tag };
        self.index_view(pattern.view());
        self.first_under(pattern, pattern.view(), to_take)
    }

    /// With `to_take`, a list of one leaves the index here, which saves looking it up again.
    #[inline(always)]
    fn first_under(&mut self, key: Envelope, view: usize, to_take: bool) -> Option<u32> {
        let Entry::Occupied(list) = self.index.entry(key) else { return None };
        let Links { previous: last, next: first } = *list.get();
        if to_take && first == last {
            list.remove();
            self.node(first).indexed &= !(1 << view);
        }
        Some(first)
    }
}

struct TooDeep;

/// The receives that wait for their message, by request.
#[derive(Default)]
pub struct Posted {
    /// The newest, until a message is not found near their front.
    recent: VecDeque<(Envelope, u32)>,
    /// The older ones, each with its age. All are indexed.
    deep: Queue<(u64, u32)>,
    ever_deep: u64,
    /// A bit per kind of wildcard that may be in `deep`.
    wildcards: u8,
}

impl Posted {
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.recent.is_empty() && self.deep.is_empty()
    }

    pub fn len(&self) -> usize {
        self.recent.len() + self.deep.len()
    }

    /// Whether a glance shows that no receive is on this context.
    #[inline(always)]
    pub fn surely_lacks(&self, context: u64) -> bool {
        self.is_empty()
            || self.deep.is_empty()
                && self.recent.len() <= GLANCE
                && self.recent.iter().all(|entry| entry.0.context != context)
    }

    #[inline(always)]
    pub fn push(&mut self, pattern: Envelope, request: u32) {
        self.recent.push_back((pattern, request));
    }

    pub fn remove(&mut self, pattern: Envelope, request: u32) {
        if let Some(age) = self.recent.iter().rev().take(GLANCE).position(|entry| entry.1 == request) {
            self.recent.remove(self.recent.len() - 1 - age);
            return;
        }
        self.deepen();
        let (nodes, Links { previous: mut last, next: mut first }) = (&self.deep.nodes, self.deep.index[&pattern]);
        while nodes[first].value.1 != request && nodes[last].value.1 != request {
            (first, last) = (nodes[first].in_view[0].next, nodes[last].in_view[0].previous);
        }
        self.deep.remove(if nodes[first].value.1 == request { first } else { last });
    }

    /// Removes the oldest receive that accepts `message`.
    #[inline(always)]
    pub fn take(&mut self, message: Envelope) -> Option<u32> {
        if self.deep.is_empty() && self.recent.front()?.0.accepts(message) {
            return self.recent.pop_front().map(|entry| entry.1);
        }
        self.search(message.context, message.source, message.tag)
    }

    #[inline(never)]
    fn search(&mut self, context: u64, source: i32, tag: i32) -> Option<u32> {
        let message = Envelope { context, source, tag };
        if let Some(request) = self.take_deep(message) {
            return Some(request);
        }
        if let Some(at) = self.recent.iter().take(GLANCE).position(|entry| entry.0.accepts(message)) {
            return self.recent.remove(at).map(|entry| entry.1);
        }
        if self.recent.len() <= GLANCE {
            return None;
        }
        self.deepen();
        self.take_deep(message)
    }

    fn deepen(&mut self) {
        if self.deep.is_empty() {
            self.wildcards = 0;
        }
        for (pattern, request) in self.recent.drain(..) {
            self.ever_deep += 1;
            self.wildcards |= 1 << pattern.view();
            let id = self.deep.push(pattern);
            *self.deep.get(id).1 = (self.ever_deep, request);
        }
        self.deep.index_view(0);
    }

    #[inline(always)]
    fn take_deep(&mut self, message: Envelope) -> Option<u32> {
        if self.deep.is_empty() {
            return None;
        }
        let id = if self.wildcards == 1 {
            self.deep.first_under(message, 0, true)
        } else {
            let Queue { nodes, index, .. } = &self.deep;
            let present = (0..VIEWS).filter(|view| self.wildcards & 1 << view != 0);
            let firsts = present.filter_map(|view| index.get(&message.seen_in(view)).map(|list| list.next));
            firsts.min_by_key(|&id| nodes[id].value.0)
        };
        Some(self.deep.remove(id?).1.1)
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
            let mut receives: Vec<(Envelope, u32)> = Vec::new();
            let mut messages: Vec<(Envelope, u32)> = Vec::new();
            for (name, step) in (0..).zip(steps) {
                match step {
                    Step::Arrive(message) => {
                        let expected = receives.iter().position(|receive| receive.0.accepts(message));
                        prop_assert_eq!(posted.take(message), expected.map(|at| receives.remove(at).1));
                        if expected.is_none() {
                            let id = unexpected.push(message);
                            *unexpected.get(id).1 = name;
                            messages.push((message, name));
                        }
                    }
                    Step::Receive(pattern) => {
                        let expected = messages.iter().position(|message| pattern.accepts(message.0));
                        let found = unexpected.find(pattern, true).map(|id| unexpected.remove(id)).map(|(at, name)| (at, *name));
                        prop_assert_eq!(found, expected.map(|at| messages.remove(at)));
                        if found.is_none() {
                            posted.push(pattern, name);
                            receives.push((pattern, name));
                        }
                    }
                    Step::Cancel(which) if !receives.is_empty() => {
                        let (pattern, name) = receives.remove(which.index(receives.len()));
                        posted.remove(pattern, name);
                    }
                    Step::Cancel(_) => {}
                }
                prop_assert_eq!(posted.len(), receives.len());
                prop_assert_eq!(unexpected.iter().map(|entry| (entry.1, *entry.2)).collect::<Vec<_>>(), messages.clone());
            }
        }
    }
}
