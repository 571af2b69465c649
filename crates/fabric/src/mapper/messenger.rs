//! Sends a mapper's messages, with their retries and timeouts. All that a mapper learns comes through here.

use std::time::Duration;

use super::network::Network;
use super::options::{Patience, Timing};

const SHORTEST_TIMEOUT: Duration = Duration::from_micros(1);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Message {
    /// Any host at the end of the route answers.
    Scout,
    /// Turns round in a crossbar at the end of the route, and comes home.
    Probe,
    /// Goes out to one crossbar, and comes home by the way from another if the two are one.
    Compare,
    Configure,
}

/// A host's answer to a scout.
#[derive(Clone, Debug)]
pub struct Answer {
    pub board: u64,
    pub host: String,
    pub id: Option<u16>,
    pub mapper: Option<u32>,
}

#[derive(Clone, Debug, Default)]
pub struct Counters {
    pub scouts: u64,
    pub probes: u64,
    pub compares: u64,
    pub configures: u64,
    /// Answers that came after their timeout.
    pub late: u64,
    pub maps: u64,
    pub changed_maps: u64,
    /// Maps that were given up because their answers contradicted each other.
    pub abandoned_maps: u64,
    pub configurations: u64,
    /// Simulated time spent on messages.
    pub time: Duration,
}

/// What lasts from one mapping to the next.
pub struct Messenger {
    pub board: u64,
    pub timing: Timing,
    pub counters: Counters,
    pub verifying: bool,
    /// A line for each message, if they are wanted.
    pub trace: Option<Vec<String>>,
    /// The longest round trip of each kind since the timeouts were last adjusted.
    slowest: [Duration; 4],
    late_before: u64,
}

impl Messenger {
    pub fn new(board: u64, timing: Timing, traced: bool) -> Self {
        let (counters, slowest) = Default::default();
        Self { board, timing, counters, verifying: false, trace: traced.then(Vec::new), slowest, late_before: 0 }
    }

    /// How many messages are under way at once.
    pub fn window(&self, message: Message) -> usize {
        let many = match message {
            Message::Scout | Message::Probe => self.timing.many_at_once,
            Message::Compare => self.timing.many_compares,
            Message::Configure => self.timing.many_configures,
        };
        if many { self.timing.receive_buffers } else { 1 }
    }

    pub fn scout(&mut self, network: &mut Network, routes: &[Vec<i16>]) -> Vec<Option<Answer>> {
        let patience = if self.verifying { self.timing.verify_scout } else { self.timing.scout };
        let from = self.board;
        self.exchange(network, Message::Scout, patience, routes, |network, route| {
            let (board, one_way) = network.send(from, route)?;
            let (time, state) = (network.answer(board, one_way)?, &network.boards[&board]);
            Some((time, Answer { board, host: state.host.clone(), id: state.id, mapper: state.mapper }))
        })
    }

    /// Whether there is a crossbar at the end of each route.
    pub fn probe(&mut self, network: &mut Network, routes: &[Vec<i16>]) -> Vec<bool> {
        let round_trips: Vec<_> = routes.iter().map(|route| there_and_back(route, 0, route)).collect();
        self.echo(network, Message::Probe, &round_trips)
    }

    /// Whether each route leads home.
    pub fn echo(&mut self, network: &mut Network, message: Message, routes: &[Vec<i16>]) -> Vec<bool> {
        let patience = if self.verifying { self.timing.verify_probe } else { self.timing.probe };
        let home = self.board;
        let echoes = self.exchange(network, message, patience, routes, |network, route| {
            network.send(home, route).filter(|&(to, _)| to == home).map(|(_, time)| (time, ()))
        });
        echoes.iter().map(Option::is_some).collect()
    }

    fn exchange<T>(
        &mut self,
        network: &mut Network,
        message: Message,
        patience: Patience,
        routes: &[Vec<i16>],
        send: impl Fn(&mut Network, &[i16]) -> Option<(Duration, T)>,
    ) -> Vec<Option<T>> {
        let mut answers: Vec<_> = routes.iter().map(|_| None).collect();
        for _ in 0..patience.tries {
            let open: Vec<_> = (0..routes.len()).filter(|&index| answers[index].is_none()).collect();
            let packets = open.iter().map(|&index| (index, &routes[index][..]));
            let answered =
                self.volley(network, message, patience.time, packets, |network, _, route| send(network, route));
            answered.into_iter().for_each(|(index, answer)| answers[index] = Some(answer));
        }
        answers
    }

    /// Sends each numbered packet once, a window at a time. Returns the answers that came in time.
    pub fn volley<'a, T>(
        &mut self,
        network: &mut Network,
        message: Message,
        timeout: Duration,
        packets: impl Iterator<Item = (usize, &'a [i16])>,
        mut send: impl FnMut(&mut Network, usize, &[i16]) -> Option<(Duration, T)>,
    ) -> Vec<(usize, T)> {
        let mut answers = Vec::new();
        let mut packets = packets.peekable();
        while packets.peek().is_some() {
            let mut wait = Duration::ZERO;
            for (index, route) in packets.by_ref().take(self.window(message)) {
                let Counters { scouts, probes, compares, configures, late, .. } = &mut self.counters;
                *[scouts, probes, compares, configures][message as usize] += 1;
                let answer = send(network, index, route);
                let time = answer.as_ref().map(|answer| answer.0);
                if let Some(trace) = &mut self.trace {
                    let outcome = time.map_or("no answer".to_owned(), |time| format!("answer after {time:?}"));
                    trace.push(format!("{message:?} {route:?}: {outcome}"));
                }
                *late += u64::from(time > Some(timeout));
                self.slowest[message as usize] = self.slowest[message as usize].max(time.unwrap_or_default());
                wait = wait.max(time.map_or(timeout, |time| time.min(timeout)));
                answers.extend(answer.filter(|answer| answer.0 <= timeout).map(|answer| (index, answer.1)));
            }
            self.counters.time += wait;
            network.wait(wait);
        }
        answers
    }

    /// Adjusts the timeouts to the last cycle. Returns how many of its answers came late.
    pub fn adapt(&mut self) -> u64 {
        let late = self.counters.late - std::mem::replace(&mut self.late_before, self.counters.late);
        let [scout, probe, compare, configure] = std::mem::take(&mut self.slowest);
        let timing = &mut self.timing;
        let percent = if late > 0 { f64::from(timing.increase_percent) } else { -f64::from(timing.decrease_percent) };
        for (patience, measured, slowest) in [
            (&mut timing.scout, timing.measure_latency, scout),
            (&mut timing.probe, timing.measure_latency, probe.max(compare)),
            (&mut timing.configure, timing.measure_configure_latency, configure),
        ] {
            let time =
                if measured && !slowest.is_zero() { 2 * slowest } else { patience.time.mul_f64(1.0 + percent / 100.0) };
            // Never down to what is known to be too short.
            let floor = if late > 0 { SHORTEST_TIMEOUT } else { slowest.max(SHORTEST_TIMEOUT) };
            patience.time = time.max(floor).min(LONGEST_TIMEOUT.max(patience.time));
        }
        late
    }

    /// The timeout of a configure message's try number `attempt`, from 0.
    pub fn configure_timeout(&self, attempt: u32) -> Duration {
        self.timing.configure.time * if self.timing.grow_configure_timeouts { attempt + 1 } else { 1 }
    }
}

/// Out along one route, a turn, and home along another, which is its turns reversed and negated.
pub fn there_and_back(out: &[i16], turn: i16, home: &[i16]) -> Vec<i16> {
    out.iter().copied().chain([turn]).chain(home.iter().rev().map(|turn| -turn)).collect()
}
