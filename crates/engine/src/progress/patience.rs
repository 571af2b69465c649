//! What a thread does between polls that find nothing: it spins, then yields its core, then sleeps.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use muster_base::param::transport::{WAIT_SPIN, WAIT_YIELD};

use super::{Lane, Lanes};
use crate::runtime;
use crate::watch::sleepers::{self, Listing};

/// Polls between looks at the clock while spinning.
const POLLS_PER_LOOK: u32 = 64;
/// A yield that takes longer than this let another thread run.
const SWITCHED: Duration = Duration::from_nanos(1500);
/// A yield that takes longer than this gave a whole time slice to a thread that computes.
const TIME_SLICE: Duration = Duration::from_millis(1);
/// After such a yield, how many waits sleep in place of yielding: the scheduler favours a thread that wakes.
const WAITS_WITHOUT_YIELD: u32 = 32;
/// How long the doorbell is armed before we rely on it.
pub const ARMING: Duration = Duration::from_micros(3);
const FIRST_NAP: Duration = Duration::from_millis(1);
const LONGEST_NAP: Duration = Duration::from_millis(128);

/// Whether the last yield found another waiting thread on this core, which spinning would only hold up.
static CORE_IS_SHARED: AtomicBool = AtomicBool::new(false);
static WAITS_TO_SLEEP: AtomicU32 = AtomicU32::new(0);

#[derive(Default)]
pub struct Patience {
    polls: u32,
    phase: Phase,
    listing: Option<Listing>,
}

#[derive(Clone, Copy, Default)]
enum Phase {
    #[default]
    Fresh,
    Spinning {
        until: Instant,
    },
    Yielding {
        until: Instant,
    },
    Armed {
        ticket: u32,
        trusted_from: Instant,
        nap: Duration,
    },
}

#[inline(always)]
fn must_share() -> bool {
    runtime::get().job().crowded || CORE_IS_SHARED.load(Relaxed)
}

/// How often a blocking receive looks at its source's link before it is posted. It holds the lock meanwhile.
#[inline(always)]
pub fn direct_tries() -> u32 {
    if must_share() { 1 } else { POLLS_PER_LOOK }
}

/// For a call that found nothing and returns to the program.
#[inline]
pub fn give_way() {
    if must_share() {
        yield_core(Instant::now());
    }
}

fn yield_core(now: Instant) {
    std::thread::yield_now();
    let took = now.elapsed();
    let shared = (SWITCHED..TIME_SLICE).contains(&took);
    if shared != CORE_IS_SHARED.load(Relaxed) {
        CORE_IS_SHARED.store(shared, Relaxed);
    }
    if took >= TIME_SLICE {
        WAITS_TO_SLEEP.store(WAITS_WITHOUT_YIELD, Relaxed);
    }
}

impl Patience {
    #[inline(always)]
    pub fn renew(&mut self) {
        *self = Self::default();
    }

    /// Call after a poll of `lanes` that found nothing, and poll again afterwards.
    #[inline(always)]
    pub fn idle(&mut self, lanes: Lanes) {
        self.polls = self.polls.wrapping_add(1);
        if lanes.poll_others(false) {
            self.renew();
        } else if self.polls.is_multiple_of(POLLS_PER_LOOK) || must_share() {
            self.slow_down(lanes);
        } else {
            std::hint::spin_loop();
        }
    }

    #[inline(never)]
    fn slow_down(&mut self, lanes: Lanes) {
        let now = Instant::now();
        match self.phase {
            Phase::Fresh if !must_share() => self.phase = Phase::Spinning { until: now + WAIT_SPIN.get() },
            Phase::Spinning { until } if now < until => {}
            Phase::Fresh | Phase::Spinning { .. } => {
                if WAITS_TO_SLEEP.try_update(Relaxed, Relaxed, |waits| waits.checked_sub(1)).is_ok() {
                    self.arm(lanes);
                } else {
                    self.phase = Phase::Yielding { until: now + WAIT_YIELD.get() };
                    yield_core(now);
                }
            }
            Phase::Yielding { until } if now < until => yield_core(now),
            Phase::Yielding { .. } => self.arm(lanes),
            // Only a poll after this moment counts, so return for one.
            Phase::Armed { trusted_from, .. } if now < trusted_from => {
                while Instant::now() < trusted_from {
                    std::hint::spin_loop();
                }
            }
            Phase::Armed { ticket, nap, .. } => self.sleep(lanes, ticket, nap),
        }
        if !matches!(self.phase, Phase::Fresh | Phase::Spinning { .. }) {
            self.polls = POLLS_PER_LOOK - 1;
        }
    }

    fn arm(&mut self, lanes: Lanes) {
        let runtime = runtime::get();
        let ours = |lane: &&Lane| lanes | Lanes::of(lane) == lanes || lane.worker.is_mine();
        let wants_room = runtime.lanes_in_use().iter().filter(ours).any(|lane| !lane.lock().core.outbound.is_idle());
        let ticket = runtime.doorbell().arm(wants_room);
        runtime.streams().watch();
        self.phase = Phase::Armed { ticket, trusted_from: Instant::now() + ARMING, nap: FIRST_NAP };
    }

    fn sleep(&mut self, lanes: Lanes, ticket: u32, nap: Duration) {
        if lanes.poll_others(true) {
            return self.renew();
        }
        let doorbell = runtime::get().doorbell();
        if nap == LONGEST_NAP {
            self.listing.get_or_insert_with(Listing::new).renew();
        }
        sleepers::while_asleep(|| doorbell.sleep(ticket, nap));
        match &mut self.phase {
            Phase::Armed { nap, .. } if !doorbell.has_rung(ticket) => *nap = LONGEST_NAP.min(*nap * 2),
            _ => self.renew(),
        }
    }
}
