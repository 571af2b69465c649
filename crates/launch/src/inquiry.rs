//! Asks the ranks what they wait for: to prove a deadlock, or for a user who wants to know.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::time::{Duration, Instant};

use muster_bootstrap::stall::{self, Question, Report};
use muster_bootstrap::wire::Line;

use crate::world::World;

/// How long a user waits for ranks that do not answer, such as stopped ones.
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Default)]
pub struct Inquiry {
    witnesses: BTreeMap<u32, Witness>,
    questions: u64,
    /// Whether the last question still lacks answers.
    is_open: bool,
    users: Vec<(Line, Instant)>,
}

struct Witness {
    line: Line,
    report: Option<Report>,
    /// The epoch that it had reported when the last question went out.
    before: Option<u64>,
}

impl Inquiry {
    pub fn add_witness(&mut self, slot: u32, line: Line) {
        self.witnesses.insert(slot, Witness { line, report: None, before: None });
        self.is_open = false;
    }

    pub fn add_user(&mut self, line: Line) {
        self.users.push((line, Instant::now() + PATIENCE));
        self.is_open = false;
    }

    pub fn lines(&self) -> impl Iterator<Item = (u32, BorrowedFd<'_>)> {
        self.witnesses.iter().map(|(&slot, witness)| (slot, witness.line.as_fd()))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.users.first().map(|user| user.1)
    }

    pub fn hear(&mut self, slot: u32) {
        while let Some(witness) = self.witnesses.get_mut(&slot) {
            match witness.line.try_receive::<Report>() {
                Ok(report) => witness.report = Some(report),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return,
                Err(_) => drop(self.witnesses.remove(&slot)),
            }
        }
    }

    /// The account of a deadlock, once one is proven.
    pub fn review(&mut self, worlds: &[World], now: Instant) -> Option<String> {
        if self.witnesses.is_empty() && self.users.is_empty() {
            return None;
        }
        let running =
            || worlds.iter().flat_map(|world| (world.first_slot..).zip(&world.members)).filter(|it| !it.1.has_ended());
        let witnesses = |inquiry: &Self, holds: &dyn Fn(&Witness) -> bool| {
            running().all(|(slot, _)| inquiry.witnesses.get(&slot).is_some_and(holds))
        };
        let has_answered = |witness: &Witness| witness.report.as_ref().is_some_and(|it| it.answers == self.questions);
        // A rank that announces after it has answered has moved, so the question is settled either way.
        let has_moved = |witness: &Witness| witness.report.as_ref().and_then(|it| it.blocked) != witness.before;
        let is_settled = self.is_open && self.witnesses.values().all(|it| has_answered(it) || has_moved(it));
        let is_proven = is_settled && witnesses(self, &|it| has_answered(it) && it.before.is_some() && !has_moved(it));
        if is_settled || self.deadline().is_some_and(|deadline| deadline <= now) {
            self.is_open = false;
            for (user, _) in std::mem::take(&mut self.users) {
                let _ = user.send(&worlds.iter().map(|world| self.status(world)).collect::<Vec<_>>().join("\n"), None);
            }
        }
        let reports = || self.witnesses.values().filter_map(|witness| Some((witness, witness.report.as_ref()?)));
        if is_proven && reports().fold(0u64, |sum, (_, report)| sum.wrapping_add(report.frames_in_flight)) == 0 {
            if !reports().any(|(_, report)| report.holds_back) {
                return worlds.first().map(|world| stall::deadlock(&self.reports(world), world.members.len() as u32));
            }
            for (witness, _) in reports().filter(|(_, report)| report.holds_back) {
                let _ = witness.line.send(&Question::GrowAllowance, None);
            }
        }
        let is_blocked = |witness: &Witness| witness.report.as_ref().is_some_and(|report| report.blocked.is_some());
        if !self.is_open && (!self.users.is_empty() || running().next().is_some() && witnesses(self, &is_blocked)) {
            self.ask();
        }
        None
    }

    fn ask(&mut self) {
        (self.questions, self.is_open) = (self.questions + 1, true);
        for witness in self.witnesses.values_mut() {
            witness.before = witness.report.as_ref().and_then(|report| report.blocked);
            // If this fails the rank has gone, which its line will tell.
            let _ = witness.line.send(&Question::Report(self.questions), None);
        }
    }

    fn reports(&self, world: &World) -> Vec<(u32, &Report)> {
        let report = |rank| Some((rank, self.witnesses.get(&(world.first_slot + rank))?.report.as_ref()?));
        (0..world.members.len() as u32).filter_map(report).collect()
    }

    fn status(&self, world: &World) -> String {
        let (size, mut reports) = (world.members.len(), self.reports(world));
        reports.retain(|(_, report)| report.answers == self.questions || report.answers == 0);
        let mut text = stall::view(&reports, size as u32);
        if reports.len() < size {
            text +=
                &format!("\n  {} of {size} ranks have ended, are stopped, or are not using MPI", size - reports.len());
        }
        text.trim_start_matches('\n').to_owned()
    }
}
