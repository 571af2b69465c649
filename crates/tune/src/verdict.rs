//! Which candidates win, as a rules file and as a table.

use std::fmt::Write;

use muster_coll::select::file::{BYTES, FileRule, HEADER};

use crate::Curves;
use crate::survey::{GROWTH, Point};

/// A smaller gain is not worth a rule.
const LEAST_GAIN: f64 = 1.1;

impl Point {
    /// The fastest candidate, if it beats the built-in choice by more than the noise: all its rounds but one must be
    /// faster than any of the built-in choice's, whether that ran unasked or forced.
    fn winner(&self) -> Option<usize> {
        let best = (1..self.times.len()).min_by(|&a, &b| self.median(a).total_cmp(&self.median(b)))?;
        let slow_round = self.times[best][self.times[best].len().saturating_sub(2)];
        let beats =
            |other: usize| self.median(best) * LEAST_GAIN < self.median(other) && slow_round < self.times[other][0];
        (beats(0) && self.twin.is_none_or(beats)).then_some(best)
    }
}

impl Curves {
    fn rule(&self, candidate: usize, least: usize, most: usize) -> FileRule {
        let (ranks, candidate) = (u64::from(self.ranks), &self.candidates[candidate]);
        FileRule {
            line: 0,
            family: self.family.name,
            ranks: ranks..=ranks,
            bytes: if self.family.has_sizes() { least as u64..=most as u64 } else { 0..=u64::MAX },
            counts_all_ranks: false,
            media: vec![self.medium],
            algorithm: candidate.algorithm,
            knobs: candidate.knobs.clone(),
        }
    }

    /// A winner serves the sizes up to halfway, by ratio, to the next that were measured.
    fn rules(&self) -> impl Iterator<Item = FileRule> {
        self.points.chunk_by(|a, b| a.winner() == b.winner()).filter_map(|run| {
            let (first, last) = (run[0].bytes, run[run.len() - 1].bytes);
            let least = if first == self.points[0].bytes { 0 } else { first / GROWTH.isqrt() + 1 };
            Some(self.rule(run[0].winner()?, least, last * GROWTH.isqrt()))
        })
    }
}

pub fn rules(all: &[Curves]) -> String {
    let lines = all.iter().flat_map(Curves::rules).map(|rule| format!("{rule}\n"));
    format!("{HEADER}\n{:20} {:6} {:16} {:8} algorithm\n", "# collective", "ranks", "bytes", "medium")
        + &String::from_iter(lines)
}

/// A line for each size: the built-in choice, and the candidate that beat it.
pub fn table(all: &[Curves]) -> String {
    let mut text = format!("{:20} {:>7}  {:20} {:>10}  clearly faster\n", "collective", "bytes", "built in", "us");
    for curves in all {
        let family = &curves.family;
        for point in &curves.points {
            let size = if family.has_sizes() { BYTES.print(point.bytes as u64) } else { "any".into() };
            _ = write!(
                text,
                "{:20} {size:>7}  {:20} {:10.2}",
                family.name,
                family.algorithms[point.built_in].name,
                point.median(0) / 1e3
            );
            if let Some(winner) = point.winner() {
                _ = write!(
                    text,
                    "  {:.2}x {}",
                    point.median(0) / point.median(winner),
                    curves.rule(winner, 0, 0).choice()
                );
            }
            text.push('\n');
        }
        if curves.sizes_left_out > 0 {
            _ = writeln!(text, "{:20} the budget left no time for {} larger sizes", family.name, curves.sizes_left_out);
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_gain_beyond_the_noise_wins() {
        let winner = |times: [f64; 5]| {
            Point {
                bytes: 8,
                built_in: 0,
                twin: None,
                times: vec![vec![90.0, 99.0, 100.0, 101.0, 130.0], times.into()],
            }
            .winner()
        };
        assert_eq!(winner([70.0, 75.0, 80.0, 85.0, 200.0]), Some(1));
        assert_eq!(winner([70.0, 75.0, 80.0, 95.0, 96.0]), None);
        assert_eq!(winner([92.0; 5]), None);
    }
}
