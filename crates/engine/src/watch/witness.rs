//! This rank's part in proving a deadlock. `muster_bootstrap::stall` has the argument.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use muster_base::param::transport::DEADLOCK_CHECK;
use muster_bootstrap::stall::{self, Question, Report};
use muster_bootstrap::wire::Line;

use super::{describe, sleepers};
use crate::runtime;

/// A rank speaks up by itself once it has been blocked for this long.
const SUSPICIOUS: Duration = Duration::from_millis(600);

static EXCUSED: AtomicBool = AtomicBool::new(false);

/// From now on something outside the job may end a wait, so this rank never counts as blocked for good.
pub fn excuse() {
    EXCUSED.store(true, Relaxed);
}

#[derive(Default)]
pub struct Witness {
    /// `Some(None)` without a launcher.
    line: Option<Option<Line>>,
    /// The launcher's number for a question that is not yet answered, and the epoch when it came.
    asked: Option<(u64, Option<u64>)>,
    announced: Option<u64>,
}

impl Witness {
    pub fn step(&mut self) {
        let line = self.line.get_or_insert_with(|| runtime::get().job().watch_line());
        while let Some(Ok(question)) = line.as_mut().map(Line::try_receive) {
            match question {
                Question::Report(number) => self.asked = Some((number, put_question())),
                Question::GrowAllowance => super::grow_allowance(),
            }
        }
        let Some((number, epoch_then)) = self.asked else { return self.announce() };
        let epoch = blocked_for_good().filter(|&epoch| Some(epoch) == epoch_then);
        let blocked = sleepers::blocked();
        if epoch.is_none() || blocked.threads.iter().all(|thread| thread.answered == blocked.question) {
            let epoch = epoch.filter(|&epoch| epoch == blocked.epoch);
            drop(blocked);
            (self.asked, self.announced) = (None, epoch);
            self.tell(describe::report(number, epoch));
        }
    }

    fn announce(&mut self) {
        let is_suspicious = |thread: &sleepers::Thread| thread.since.elapsed() >= SUSPICIOUS;
        let is_news = {
            let blocked = sleepers::blocked();
            Some(blocked.epoch) != self.announced && blocked.threads.iter().all(is_suspicious)
        };
        if let Some(epoch) = is_news.then(blocked_for_good).flatten() {
            self.announced = Some(epoch);
            self.tell(describe::report(0, Some(epoch)));
        }
    }

    fn tell(&mut self, report: Report) {
        let job = runtime::get().job();
        match &self.line {
            // If this fails the launcher has gone, and takes us with it.
            Some(Some(line)) => drop(line.send(&report, None)),
            // A singleton asks itself.
            _ if job.size > 1 || report.blocked.is_none() => {}
            _ if report.answers == 0 => self.asked = Some((1, put_question())),
            _ if report.holds_back => super::grow_allowance(),
            _ => job.abort(stall::EXIT_STATUS.into(), &stall::deadlock(&[(0, &report)], 1)),
        }
    }
}

/// Looks for frames on every lane, has each blocked thread look again, and returns the epoch if nothing moved.
fn put_question() -> Option<u64> {
    let epoch = blocked_for_good()?;
    sleepers::blocked().question += 1;
    let moved = runtime::get().lanes_in_use().iter().fold(false, |moved, lane| {
        let mut worker = lane.lock();
        worker.poll() | moved | !worker.core.slots.woken.is_empty()
    });
    if moved {
        runtime::get().wake();
    }
    (!moved).then_some(epoch)
}

/// The epoch, if nothing but a message can bring this rank to act again.
fn blocked_for_good() -> Option<u64> {
    let (epoch, waiting) = {
        let blocked = sleepers::blocked();
        (blocked.epoch, blocked.threads.len())
    };
    // Below the highest thread level, no other thread may call MPI while one is in it.
    let none_may_call = || !runtime::get().is_threaded() || program_threads().is_ok_and(|threads| threads == waiting);
    (waiting > 0 && DEADLOCK_CHECK.get() && !EXCUSED.load(Relaxed) && none_may_call()).then_some(epoch)
}

fn program_threads() -> std::io::Result<usize> {
    let mut count = 0;
    for thread in std::fs::read_dir("/proc/self/task")? {
        count += usize::from(!std::fs::read(thread?.path().join("comm"))?.starts_with(b"muster-"));
    }
    Ok(count)
}
