//! The simulated network: crossbars that say nothing, boards that answer, a clock, and packets that get lost.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::time::Duration;

use fastrand::Rng;
use muster_base::Result;

use super::options::Simulation;
use crate::format::gm::RouteTable;
use crate::hierarchy::plain;
use crate::model::{End, Fabric};

const HOP: Duration = Duration::from_nanos(500);
const USUAL_LATENCY: Duration = Duration::from_micros(100);
const BOARD_ID_BITS: u64 = (1 << 48) - 1;

/// A host's network card.
#[derive(Clone, Debug, Default)]
pub struct Board {
    pub host: String,
    /// What a mapper has configured.
    pub id: Option<u16>,
    pub routes: RouteTable,
    pub off: bool,
    /// The level of the mapper that runs here.
    pub(super) mapper: Option<u32>,
    /// The round of configuration that `routes` come from.
    pub(super) round: u64,
    busy_until: Duration,
}

pub enum Change {
    Cut(End),
    /// Whatever was plugged into the two ports comes out first.
    Join(End, End),
    Off(Vec<u64>),
    On(Vec<u64>),
}

pub struct Network {
    pub fabric: Fabric,
    pub boards: BTreeMap<u64, Board>,
    ends: BTreeMap<u64, End>,
    board_at: HashMap<End, u64>,
    pub now: Duration,
    /// By rising time.
    pub changes: VecDeque<(Duration, Change)>,
    pub rounds: u64,
    loss: f64,
    latency: Duration,
    random: Rng,
}

impl Network {
    /// Each cabled port of a host is a board, whose id is the lower 48 bits of the port's GUID.
    pub fn new(fabric: Fabric, simulation: &Simulation) -> Result<Self> {
        let (mut boards, mut ends) = (BTreeMap::new(), BTreeMap::new());
        for (end, _) in fabric.ends().filter(|(end, _)| fabric.nodes[end.node].is_host()) {
            let (node, board) = (&fabric.nodes[end.node], fabric.port(end).guid & BOARD_ID_BITS);
            if let Some(first) = ends.insert(board, end) {
                let message = format_args!("the board id {board:012x} is also that of {}", fabric.end_name(first));
                return Err(fabric.error(node.line, message));
            }
            let host = node.host_name().map_or_else(|| format!("host-{board:012x}"), plain);
            boards.insert(board, Board { host, ..Board::default() });
        }
        Ok(Self {
            board_at: ends.iter().map(|(&board, &end)| (end, board)).collect(),
            now: Duration::ZERO,
            changes: VecDeque::new(),
            rounds: 0,
            loss: simulation.loss,
            latency: simulation.latency.unwrap_or(USUAL_LATENCY),
            random: Rng::with_seed(simulation.seed),
            fabric,
            boards,
            ends,
        })
    }

    /// The ports of the largest crossbar: the one thing that a mapper is told.
    pub fn radix(&self) -> i16 {
        self.fabric
            .nodes
            .iter()
            .filter(|node| node.is_switch())
            .map(|node| node.ports.len() as i16 - 1)
            .max()
            .unwrap_or(0)
    }

    /// A host's boards by unit number, or the one board that has this id.
    pub fn boards_of(&self, name: &str) -> Vec<u64> {
        let named = |(id, board): &(&u64, &Board)| {
            let names = [board.host.as_str(), board.host.split('.').next().unwrap_or_default(), &format!("{id:012x}")];
            names.iter().any(|known| known.eq_ignore_ascii_case(name))
        };
        self.boards.iter().filter(named).map(|(&id, _)| id).collect()
    }

    pub fn end_of(&self, board: u64) -> End {
        self.ends[&board]
    }

    pub fn board_mut(&mut self, board: u64) -> &mut Board {
        self.boards.get_mut(&board).expect("boards are never removed")
    }

    /// Lets time pass, and with it the changes that are due.
    pub fn wait(&mut self, time: Duration) {
        self.now += time;
        while let Some((_, change)) = self.changes.pop_front_if(|(due, _)| *due <= self.now) {
            match change {
                Change::Cut(end) => self.unplug(end),
                Change::Join(a, b) => {
                    self.unplug(a);
                    self.unplug(b);
                    self.fabric.connect(a, b);
                }
                Change::Off(boards) => {
                    for board in boards {
                        let board = self.board_mut(board);
                        *board = Board { host: std::mem::take(&mut board.host), off: true, ..Board::default() };
                    }
                }
                Change::On(boards) => boards.into_iter().for_each(|board| self.board_mut(board).off = false),
            }
        }
    }

    fn unplug(&mut self, end: End) {
        if let Some(far) = self.fabric.port_mut(end).peer.take() {
            self.fabric.port_mut(far).peer = None;
        }
    }

    /// Sends a packet. Each crossbar uses up one turn. The packet is dropped if it turns off the end of a crossbar,
    /// stops in one, or reaches a board with turns left. Returns the board that gets it, and the time on the way.
    pub fn send(&mut self, from: u64, route: &[i16]) -> Option<(u64, Duration)> {
        let mut at = self.fabric.port(self.ends[&from]).peer?;
        for &turn in route {
            let crossbar = Some(&self.fabric.nodes[at.node]).filter(|node| node.is_switch())?;
            at = crossbar.ports.get(usize::try_from(i16::from(at.port) + turn).ok()?)?.peer?;
        }
        let to = *self.board_at.get(&at)?;
        (!self.boards[&from].off && !self.boards[&to].off && self.survives()).then_some((to, HOP * route.len() as u32))
    }

    /// A board deals with one packet at a time. Returns how long from now its answer takes to get back, if it does.
    pub fn answer(&mut self, board: u64, one_way: Duration) -> Option<Duration> {
        let (now, work) = (self.now, self.latency.mul_f64(0.5 + self.random.f64()));
        let board = self.board_mut(board);
        board.busy_until = board.busy_until.max(now + one_way) + work;
        let round_trip = board.busy_until + one_way - now;
        self.survives().then_some(round_trip)
    }

    fn survives(&mut self) -> bool {
        self.random.f64() >= self.loss
    }
}
