//! The most even way to lay ranks out as a grid.

use muster_base::{Result, ensure};

/// Fills in the zeroes of `dims`, largest first, so that the product is `ranks` and the largest and smallest of the
/// new values are as close as they can be. Among equals, the small values are as large as they can be.
pub fn balance(ranks: u32, dims: &mut [u32]) -> Result<()> {
    let given = dims.iter().fold(1u32, |product, &len| product.saturating_mul(len.max(1)));
    let free = dims.iter().filter(|&&len| len == 0).count();
    let fits = ranks.is_multiple_of(given) && (free > 0 || given == ranks);
    ensure!(fits, Dims, "dims is {dims:?}, which no grid of {ranks} ranks fits");
    let rest = ranks / given;
    let small = (1..=rest.isqrt()).filter(|&divisor| rest.is_multiple_of(divisor));
    let mut divisors: Vec<_> = small.flat_map(|divisor| [divisor, rest / divisor]).filter(|&it| it > 1).collect();
    divisors.sort_unstable();
    divisors.dedup();
    let mut search = Search { chosen: Vec::new(), best: Vec::new(), spread: u32::MAX };
    search.extend(rest, free as u32, &divisors);
    let mut lengths = search.best.into_iter();
    dims.iter_mut().filter(|len| **len == 0).for_each(|len| *len = lengths.next().unwrap_or(1));
    Ok(())
}

/// Lists hold factors above 1 in falling order, and stand for themselves padded with ones.
struct Search {
    chosen: Vec<u32>,
    best: Vec<u32>,
    spread: u32,
}

impl Search {
    fn extend(&mut self, rest: u32, places: u32, divisors: &[u32]) {
        if rest == 1 {
            let smallest = self.chosen.last().filter(|_| places == 0).unwrap_or(&1);
            let spread = self.chosen.first().unwrap_or(&1) - smallest;
            let fuller =
                self.chosen.len().cmp(&self.best.len()).then(self.chosen.iter().rev().cmp(self.best.iter().rev()));
            if self.spread.cmp(&spread).then(fuller).is_gt() {
                (self.best, self.spread) = (self.chosen.clone(), spread);
            }
            return;
        }
        for (at, &factor) in divisors.iter().enumerate() {
            if !rest.is_multiple_of(factor) || factor.saturating_pow(places) < rest {
                continue;
            }
            // To match the best, every later factor must reach `least`. A larger factor leaves them less.
            let least = self.chosen.first().unwrap_or(&factor).saturating_sub(self.spread);
            if least.saturating_pow(places - 1) > rest / factor {
                break;
            }
            self.chosen.push(factor);
            self.extend(rest / factor, places - 1, &divisors[..=at]);
            self.chosen.pop();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn least_spread(ranks: u32, places: usize, range: (u32, u32)) -> u32 {
        let widened = |factor: u32| (range.0.min(factor), range.1.max(factor));
        if places == 1 {
            return widened(ranks).1 - widened(ranks).0;
        }
        let factors = (1..=ranks).filter(|&factor| ranks.is_multiple_of(factor));
        factors.map(|factor| least_spread(ranks / factor, places - 1, widened(factor))).min().unwrap()
    }

    #[test]
    fn no_factorisation_is_more_even() {
        for (ranks, places) in (1..=400).flat_map(|ranks| (1..=4).map(move |places| (ranks, places))) {
            let mut dims = vec![0; places];
            balance(ranks, &mut dims).unwrap();
            assert!(dims.iter().product::<u32>() == ranks && dims.iter().rev().is_sorted(), "{dims:?}");
            assert_eq!(dims[0] - dims[places - 1], least_spread(ranks, places, (u32::MAX, 0)), "{dims:?}");
        }
    }

    #[test]
    fn given_lengths_stay_and_large_numbers_work() {
        let mut dims = [0, 3, 0];
        balance(72, &mut dims).unwrap();
        assert_eq!(dims, [6, 3, 4]);
        assert!(balance(7, &mut [0, 3]).is_err() && balance(6, &mut [3]).is_err());
        for (ranks, places) in [(2_095_133_040, 8), (2_095_133_040, 100), (i32::MAX as u32, 3), (1 << 30, 30)] {
            let mut dims = vec![0; places];
            balance(ranks, &mut dims).unwrap();
            assert_eq!(dims.iter().product::<u32>(), ranks);
        }
    }
}
