//! Reductions. An algorithm that keeps the bits must match the model even with an operation that is neither
//! commutative nor associative.

use muster_coll::{self as coll, Channel};
use muster_datatype::{Buffer, DOUBLE, Op, SUM};

use crate::case::{Case, Layout, Memory, for_each_algorithm, hash};

pub struct Arithmetic {
    pub op: Op,
    combine: fn(u64, u64) -> u64,
    layout: Layout,
    doubles: bool,
}

impl Arithmetic {
    fn user(commutative: bool, combine: fn(u64, u64) -> u64, layout: Layout) -> Self {
        let op = Op::user(commutative, move |left: Buffer, right: Buffer| {
            let words = |buffer: Buffer| buffer.to_vec().as_chunks().0.iter().map(|&w| u64::from_ne_bytes(w)).collect();
            let (a, b): (Vec<_>, Vec<_>) = (words(left), words(right));
            right.unpack(0, &a.iter().zip(b).flat_map(|(&a, b)| combine(a, b).to_ne_bytes()).collect::<Vec<_>>());
        });
        Self { op, combine, layout, doubles: false }
    }

    pub fn of(case: Case) -> Self {
        let layout = [Layout::Dense, Layout::Gapped, Layout::Backwards][case.draw("layout", 3)];
        let compose_affine =
            |f: u64, g: u64| ((f >> 32) * (g >> 32)) << 32 | ((g & 0xffff) + (g >> 32) * (f & 0xffff)) & 0xffff;
        let add_doubles = |a, b| (f64::from_bits(a) + f64::from_bits(b)).to_bits();
        match (case.traits.keeps_bits, case.traits.needs_commutative, case.draw("op", 4)) {
            (_, _, 0) => Self { op: SUM.clone(), combine: u64::wrapping_add, layout, doubles: false },
            (true, _, 1) => Self { op: SUM.clone(), combine: add_doubles, layout: Layout::Dense, doubles: true },
            (true, ..) => Self::user(false, |a, b| hash((a, b)), layout),
            (false, false, _) => Self::user(false, compose_affine, layout),
            (false, true, _) => Self::user(true, u64::wrapping_add, layout),
        }
    }

    pub fn input(&self, case: Case, process: u32, words: usize) -> Vec<u64> {
        let value = |word: u64| if self.doubles { (word as i64 as f64 / 3.0).to_bits() } else { word & !0xffff_0000 };
        case.data(process, words).into_iter().map(value).collect()
    }

    pub fn memory(&self, words: &[u64]) -> Memory {
        Memory::new(self.layout, words)
    }

    pub fn view<'a>(&self, buffer: Buffer<'a>) -> Buffer<'a> {
        // SAFETY: the same dense words.
        if self.doubles { unsafe { Buffer::new(buffer.base(), buffer.count(), &DOUBLE) } } else { buffer }
    }

    fn pair(&self, left: &[u64], right: &[u64]) -> Vec<u64> {
        left.iter().zip(right).map(|(&a, &b)| (self.combine)(a, b)).collect()
    }

    /// The documented order: the first neighbours pair up until a power of two is left, then all do, level by level.
    pub fn total(&self, case: Case, processes: std::ops::Range<u32>, words: usize) -> Vec<u64> {
        let mut level: Vec<_> = processes.map(|process| self.input(case, process, words)).collect();
        while level.len() > 1 {
            let alone = level.split_off(2 * (level.len() - level.len().next_power_of_two() / 2));
            level = level.chunks(2).map(|two| self.pair(&two[0], &two[1])).chain(alone).collect();
        }
        level.remove(0)
    }

    /// The documented order of a scan: the largest power of two of ranks at the end is one subtree.
    fn prefix(&self, case: Case, ranks: u32, words: usize) -> Vec<u64> {
        let rest = ranks - (1 << ranks.ilog2());
        let last = self.total(case, rest..ranks, words);
        if rest == 0 { last } else { self.pair(&self.prefix(case, rest, words), &last) }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Reduce,
    Allreduce,
    ReduceScatter,
    ReduceScatterBlock,
    Scan,
    Exscan,
}

fn check(kind: Kind, case: Case) {
    let math = Arithmetic::of(case);
    let mut starts = vec![0];
    for part in 0..case.ranks {
        let even = if case.ranks > 17 { 1 } else { case.draw("part", 4) };
        starts.push(starts[part as usize] + if kind == Kind::ReduceScatter { case.draw(part, 4) } else { even });
    }
    let cuts = |rank: u32| starts[rank as usize];
    let words = match kind {
        Kind::ReduceScatter | Kind::ReduceScatterBlock => cuts(case.ranks),
        _ if case.ranks > 17 => 3,
        _ => [0, 1, 3, 19, 37][case.draw("words", 5)],
    };
    let total = math.total(case, 0..case.ranks, words);
    case.run(async |channel| {
        let rank = channel.rank();
        let expected = match kind {
            Kind::Reduce => (rank == case.root()).then(|| total.clone()),
            Kind::Allreduce => Some(total.clone()),
            Kind::ReduceScatter | Kind::ReduceScatterBlock => Some(total[cuts(rank)..cuts(rank + 1)].to_vec()),
            Kind::Scan => Some(math.prefix(case, rank + 1, words)),
            Kind::Exscan => (rank > 0).then(|| math.prefix(case, rank, words)),
        };
        let own = math.input(case, rank, words);
        let length = expected.as_ref().map_or(words, Vec::len);
        let (source, separate) = (math.memory(&own), math.memory(&vec![0; length]));
        let target = if case.in_place() { &source } else { &separate };
        let (before, input, out) = (target.read(), math.view(source.buffer()), math.view(target.part(0, length)));
        let reducer = math.op.reducer(input.datatype()).unwrap();
        match kind {
            Kind::Reduce => coll::reduce(channel, reducer, input, out, case.root()).await,
            Kind::Allreduce => coll::allreduce(channel, reducer, input, out).await,
            Kind::ReduceScatter => coll::reduce_scatter(channel, reducer, input, cuts, out).await,
            Kind::ReduceScatterBlock => coll::reduce_scatter_block(channel, reducer, input, out).await,
            Kind::Scan => coll::scan(channel, reducer, input, out).await,
            Kind::Exscan => coll::exscan(channel, reducer, input, out).await,
        }
        assert_eq!(target.read()[..length], expected.unwrap_or(before), "rank {rank} of {case:?}");
        assert!(case.in_place() || source.read() == own, "the input changed in {case:?}");
    });
}

#[test]
fn reduce() {
    for_each_algorithm("reduce", |case| check(Kind::Reduce, case));
}

#[test]
fn allreduce() {
    for_each_algorithm("allreduce", |case| check(Kind::Allreduce, case));
}

#[test]
fn reduce_scatter() {
    for_each_algorithm("reduce_scatter", |case| check(Kind::ReduceScatter, case));
    for_each_algorithm("reduce_scatter_block", |case| check(Kind::ReduceScatterBlock, case));
}

#[test]
fn scans() {
    for_each_algorithm("scan", |case| check(Kind::Scan, case));
    for_each_algorithm("exscan", |case| check(Kind::Exscan, case));
}
