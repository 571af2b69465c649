//! Seeded cases, and memory in several layouts.

use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use muster_base::param::{self, Source};
use muster_coll::select::{Traits, families};
use muster_coll::sim::{Endpoint, Simulation};
use muster_coll::{Even, Hosts};
use muster_datatype::{Buffer, Constructor, Datatype, UINT64_T};

pub fn hash(value: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(value)
}

/// Parameters belong to the process, so tests take turns, and each starts from the defaults.
pub fn default_parameters() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    param::all().for_each(|entry| entry.set(&entry.default_text(), Source::Default).unwrap());
    turn
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    #[expect(dead_code, reason = "printed when a case fails")]
    pub algorithm: &'static str,
    pub traits: Traits,
    pub ranks: u32,
    pub remote_ranks: u32,
    pub seed: u64,
}

impl Case {
    /// A number below `limit`, which is the same on every rank that asks about the same topic.
    pub fn draw(self, topic: impl Hash, limit: usize) -> usize {
        hash((self.seed, topic)) as usize % limit
    }

    pub fn root(self) -> u32 {
        self.draw("root", self.ranks as usize) as u32
    }

    pub fn in_place(self) -> bool {
        self.seed % 2 == 1
    }

    /// An even number of words, sometimes none in a small case.
    pub fn words(self, topic: impl Hash) -> usize {
        if self.ranks > 17 { 2 } else { [0, 2, 2, 4, 6, 22][self.draw(topic, 6)] }
    }

    pub fn data(self, topic: impl Hash + Copy, words: usize) -> Vec<u64> {
        (0..words).map(|at| hash((self.seed, topic, at))).collect()
    }

    /// Memory in a layout that differs from topic to topic.
    pub fn memory(self, topic: impl Hash, words: &[u64]) -> Memory {
        Memory::new(LAYOUTS[self.draw(topic, LAYOUTS.len())], words)
    }

    pub fn run(self, program: impl AsyncFn(&Endpoint)) {
        let mut simulation = Simulation::new(self.ranks, 1);
        simulation.hosts = Hosts::new((0..self.ranks).map(|rank| self.draw(("host", rank), 1 + self.draw("hosts", 6))));
        simulation.remote_ranks = self.remote_ranks;
        simulation.crowded = self.draw("crowded", 2) == 1;
        simulation.shuffle = Some(self.seed);
        simulation.rendezvous_from = [0, 0, 32, usize::MAX][self.draw("rendezvous", 4)];
        simulation.run(program).unwrap_or_else(|error| panic!("{error} in {self:?}"));
    }
}

/// Rank counts, each with the number of a round. `SIMULATED_RANKS` asks for one large case in place of the usual ones,
/// within a tenth of that where the messages or the model grow with the square.
fn sizes(family: &str, algorithm: &str) -> Vec<(u32, u64)> {
    let scales = matches!(family, "allreduce" | "barrier" | "bcast" | "reduce")
        && !matches!(algorithm, "direct" | "split" | "ring" | "scatter_allgather_ring");
    match std::env::var("SIMULATED_RANKS").map(|ranks| ranks.parse::<u32>().unwrap()) {
        Ok(ranks) => vec![(if scales { ranks } else { ranks / 10 }, 0)],
        Err(_) => (1..=17).flat_map(|ranks| (0..6).map(move |round| (ranks, round))).collect(),
    }
}

/// Checks every algorithm of a family at every size, with its knobs at small values.
pub fn for_each_algorithm(name: &str, check: impl Fn(Case)) {
    let _turn = default_parameters();
    let family = families().into_iter().find(|family| family.name == name).unwrap();
    for member in &family.algorithms {
        family.parameter.set(member.name, Source::CommandLine).unwrap();
        for (ranks, round) in sizes(name, member.name) {
            let seed = u64::from(ranks) * 100 + round;
            let case = Case { algorithm: member.name, traits: member.traits, ranks, remote_ranks: 0, seed };
            for knob in member.traits.each_knob() {
                let least = if knob.kind.parse("1").is_some() { 1 } else { 2 };
                let most = if knob.name.ends_with("segment") { 40 } else { 5 };
                knob.set(&(least + case.draw(knob.name, most)).to_string(), Source::CommandLine).unwrap();
            }
            check(case);
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Layout {
    Dense,
    /// A gap after every word.
    Gapped,
    /// Like `Gapped`, from high addresses to low.
    Backwards,
    /// Like `Gapped`, but an element is two words.
    Pairs,
}

const LAYOUTS: [Layout; 4] = [Layout::Dense, Layout::Gapped, Layout::Backwards, Layout::Pairs];
const GAP: u64 = 0x6a70;

pub struct Memory {
    cells: Vec<Cell<u64>>,
    layout: Layout,
    words: usize,
}

impl Memory {
    pub fn new(layout: Layout, words: &[u64]) -> Self {
        let memory = Self { cells: vec![Cell::new(GAP); 2 * words.len() + 1], layout, words: words.len() };
        words.iter().enumerate().for_each(|(at, &word)| memory.cell(at).set(word));
        memory
    }

    fn cell(&self, word: usize) -> &Cell<u64> {
        &self.cells[match self.layout {
            Layout::Dense => word,
            Layout::Gapped | Layout::Pairs => 2 * word,
            Layout::Backwards => 2 * (self.words - word),
        }]
    }

    /// `words` words, starting at word `first`.
    pub fn part(&self, first: usize, words: usize) -> Buffer<'_> {
        static TYPES: LazyLock<[Datatype; 4]> = LazyLock::new(|| {
            let spaced = |extent| Constructor::Resized { lower_bound: 0, extent, old: UINT64_T.clone() };
            let [gapped, backwards] = [16, -16].map(|extent| Datatype::new(spaced(extent)).unwrap());
            let pairs = Datatype::new(Constructor::Contiguous { count: 2, old: gapped.clone() }).unwrap();
            [UINT64_T.clone(), gapped, backwards, pairs]
        });
        let datatype = &TYPES[self.layout as usize];
        // SAFETY: the cells hold these words.
        unsafe { Buffer::new(self.cell(first).as_ptr().cast(), words * 8 / datatype.size(), datatype) }
    }

    pub fn buffer(&self) -> Buffer<'_> {
        self.part(0, self.words)
    }

    pub fn even(&self, ranks: u32) -> Even<'_> {
        Even { whole: self.buffer(), each: self.buffer().count() / ranks as usize }
    }

    /// The words, after a check that the gaps are as they were.
    pub fn read(&self) -> Vec<u64> {
        let words: Vec<_> = (0..self.words).map(|at| self.cell(at).get()).collect();
        assert_eq!(self.cells, Self::new(self.layout, &words).cells, "a gap was written");
        words
    }
}
