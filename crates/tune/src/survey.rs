//! What is timed, and how the budget is shared out.

use std::time::{Duration, Instant};

use muster_base::Result;
use muster_base::param::{Entry, Source};
use muster_coll::sample::Sample;
use muster_coll::select::{Family, Medium, Shape};

use crate::Bench;

/// Each size is this many times the one before.
pub const GROWTH: usize = 4;
const SIZES: u32 = 10;

pub struct Plan {
    pub families: Vec<Family>,
    pub budget: Duration,
    /// Whether algorithms that change the bits of a sum take part.
    pub any_order: bool,
}

/// An algorithm with values for its knobs. The first candidate of a collective is the built-in choice.
#[derive(Clone)]
pub struct Candidate {
    pub algorithm: Option<usize>,
    pub knobs: Vec<(&'static Entry, u64)>,
}

/// The nanoseconds of each candidate in each round, fastest first.
pub struct Point {
    pub bytes: usize,
    pub times: Vec<Vec<f64>>,
    /// The algorithm that the built-in rules choose, and the candidate that forces the very same.
    pub built_in: usize,
    pub twin: Option<usize>,
}

impl Point {
    pub fn median(&self, candidate: usize) -> f64 {
        self.times[candidate][self.times[candidate].len() / 2]
    }
}

/// What has been measured of one collective.
pub struct Curves {
    pub family: Family,
    pub ranks: u32,
    pub medium: Medium,
    pub candidates: Vec<Candidate>,
    pub points: Vec<Point>,
    /// How many of the largest sizes the budget had no time for.
    pub sizes_left_out: usize,
}

impl Curves {
    fn new(family: Family, ranks: u32, medium: Medium, any_order: bool) -> Self {
        let mut candidates = vec![Candidate { algorithm: None, knobs: Vec::new() }];
        for (at, member) in family.algorithms.iter().enumerate() {
            if !(member.traits.keeps_bits || any_order) {
                continue;
            }
            let mut settings = vec![Vec::new()];
            for knob in member.traits.each_knob() {
                let values: &[u64] = match family.short_name(at, knob) {
                    "segment" => &[16 << 10, 64 << 10, 128 << 10, 1 << 20],
                    "peers" => &[4, 16, 64],
                    "fanout" => &[1, 2],
                    _ => &[2, 4, 8],
                };
                let widen =
                    |before: &Vec<_>| Vec::from_iter(values.iter().map(|&it| [&before[..], &[(knob, it)]].concat()));
                settings = settings.iter().flat_map(widen).collect();
            }
            candidates.extend(settings.into_iter().map(|knobs| Candidate { algorithm: Some(at), knobs }));
        }
        Self { family, ranks, medium, candidates, points: Vec::new(), sizes_left_out: 0 }
    }

    fn sizes(&self, room: usize) -> Vec<usize> {
        let all =
            if self.family.has_sizes() { (0..SIZES).map(|step| 8 * GROWTH.pow(step)).collect() } else { vec![512] };
        all.into_iter().filter(|bytes| bytes * Sample::blocks(self.family.name, self.ranks) <= room).collect()
    }

    /// The candidates take turns, so that a slow spell of the machine falls on all alike.
    fn measure<B: Bench>(&mut self, bench: &mut B, bytes: usize, nanoseconds: f64) -> Result<()> {
        let mut times = vec![Vec::new(); self.candidates.len()];
        for _ in 0..B::ROUNDS {
            for (candidate, times) in self.candidates.iter().zip(&mut times) {
                let name = candidate.algorithm.map_or("auto", |at| self.family.algorithms[at].name);
                self.family.parameter.set(name, Source::Tool)?;
                candidate.knobs.iter().try_for_each(|(knob, value)| knob.set(&value.to_string(), Source::Tool))?;
                times.push(bench.time(self.family.name, bytes, nanoseconds / B::ROUNDS as f64)?);
                let changed = candidate.knobs.iter().map(|&(knob, _)| knob).chain([self.family.parameter]);
                changed.into_iter().try_for_each(|entry| entry.set(&entry.default_text(), Source::Default))?;
            }
        }
        times.iter_mut().for_each(|times| times.sort_by(f64::total_cmp));
        let size = if self.family.has_sizes() { bytes } else { 0 };
        let built_in =
            (self.family.decide)(Shape { ranks: self.ranks, bytes: size, medium: self.medium, commutative: true })
                .algorithm;
        let is_default = |&(knob, value): &(&Entry, u64)| knob.kind.print(value) == knob.default_text();
        let twin =
            self.candidates.iter().position(|it| it.algorithm == Some(built_in) && it.knobs.iter().all(is_default));
        self.points.push(Point { bytes, times, built_in, twin });
        Ok(())
    }
}

/// Small sizes come first, so a budget that is too short costs only the largest. `progress` gets the share done.
pub fn survey(bench: &mut impl Bench, plan: Plan, mut progress: impl FnMut(f64)) -> Result<Vec<Curves>> {
    let (ranks, medium, start) = (bench.ranks(), bench.medium()?, Instant::now());
    let mut all = Vec::from_iter(plan.families.into_iter().map(|it| Curves::new(it, ranks, medium, plan.any_order)));
    let sizes = |(at, curves): (usize, &Curves)| curves.sizes(bench.room()).into_iter().map(move |bytes| (bytes, at));
    let mut points = Vec::from_iter(all.iter().enumerate().flat_map(sizes));
    points.sort_unstable();
    let total: usize = points.iter().map(|&(_, at)| all[at].candidates.len()).sum();
    let mut done = 0;
    for (bytes, at) in points {
        let left = plan.budget.as_nanos() as f64 - bench.agree(start.elapsed().as_nanos() as f64)?;
        if left > 0.0 {
            // The rest of the time goes to warming up, and to the large calls that overrun their share.
            all[at].measure(bench, bytes, 0.5 * left / (total - done) as f64)?;
        } else {
            all[at].sizes_left_out += 1;
        }
        done += all[at].candidates.len();
        progress(done as f64 / total as f64);
    }
    Ok(all)
}
