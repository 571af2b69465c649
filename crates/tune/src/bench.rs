//! Where calls are timed: on the ranks of a job, or in the simulator.

use std::sync::Arc;
use std::time::Instant;

use muster_base::Result;
use muster_coll::sample::Sample;
use muster_coll::select::Medium;
use muster_coll::sim::Simulation;
use muster_datatype::{Buffer, MAX};
use muster_engine::coll::Collective;
use muster_engine::{Comm, runtime};

pub trait Bench {
    /// How often a time must be taken to see its noise.
    const ROUNDS: usize;

    fn ranks(&self) -> u32;

    fn medium(&self) -> Result<Medium>;

    /// The largest buffer that a rank may use.
    fn room(&self) -> usize;

    /// The greatest of the values that the processes pass, so that all decide alike.
    fn agree(&self, value: f64) -> Result<f64>;

    /// Nanoseconds a call, over about `duration` of them.
    fn time(&mut self, family: &'static str, bytes: usize, duration: f64) -> Result<f64>;
}

/// The job that this process is a rank of.
pub struct Ranks {
    world: Arc<Comm>,
    /// Kept from time to time, since fresh memory is slow.
    sample: Option<((&'static str, usize), Sample)>,
}

impl Ranks {
    pub fn join() -> Result<Self> {
        Ok(Self { world: runtime::start(false)?.world(), sample: None })
    }

    pub fn is_first(&self) -> bool {
        self.world.rank() == 0
    }

    pub fn leave(self) -> Result<()> {
        self.world.barrier().map(|()| runtime::finish())
    }
}

fn greatest(world: &Comm, value: f64) -> Result<f64> {
    let mut value = [value];
    world.allreduce(&MAX, Buffer::of_mut(&mut value)).map(|()| value[0])
}

impl Bench for Ranks {
    const ROUNDS: usize = 5;

    fn ranks(&self) -> u32 {
        self.world.size()
    }

    fn medium(&self) -> Result<Medium> {
        self.world.collective(Collective::Barrier, async |channel| Medium::of(channel))
    }

    fn room(&self) -> usize {
        16 << 20
    }

    fn agree(&self, value: f64) -> Result<f64> {
        greatest(&self.world, value)
    }

    fn time(&mut self, family: &'static str, bytes: usize, duration: f64) -> Result<f64> {
        let (world, ranks) = (&self.world, self.world.size());
        self.sample.take_if(|(made_for, _)| *made_for != (family, bytes));
        let (_, sample) = self.sample.get_or_insert_with(|| ((family, bytes), Sample::new(family, ranks, bytes)));
        // The root moves, so that calls cannot simply queue up behind one another.
        let mut batch = |calls: u32| {
            greatest(world, 0.0)?;
            let start = Instant::now();
            for call in 0..calls {
                world.collective(Collective::Barrier, async |channel| sample.run(channel, call % ranks).await)?;
            }
            greatest(world, start.elapsed().as_nanos() as f64 / f64::from(calls))
        };
        let estimate = batch(2)?;
        batch((duration / estimate).clamp(2.0, 1e6) as u32)
    }
}

impl Bench for Simulation {
    const ROUNDS: usize = 1;

    fn ranks(&self) -> u32 {
        self.ranks
    }

    fn medium(&self) -> Result<Medium> {
        Ok(Medium::among(self.ranks, self.hosts.count(), self.crowded))
    }

    fn room(&self) -> usize {
        (128 << 20) / self.ranks as usize
    }

    fn agree(&self, value: f64) -> Result<f64> {
        Ok(value)
    }

    fn time(&mut self, family: &'static str, bytes: usize, _: f64) -> Result<f64> {
        let report = self.run(async |channel| Sample::new(family, self.ranks, bytes).run(channel, 0).await)?;
        Ok(report.nanoseconds)
    }
}
