//! Explores breadth first: scouts for a crossbar's hosts, tells it from the known ones, and probes its other ports.
//!
//! A compare cannot be fooled by symmetric wiring. A route can be walked backwards in only one way, so a packet that
//! comes home on the turns from a known crossbar has been in that very crossbar.

use std::collections::BTreeMap;

use super::messenger::{Answer, Message, Messenger, there_and_back};
use super::network::Network;
use super::options::Options;
use super::sketch::{Contradiction, Peer, Sketch, Socket};
use crate::subnet::MOST_SWITCHES;

const LONGEST_ROUTE: usize = 255;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Found {
    Host(u64),
    Crossbar,
    Nothing,
}

#[derive(Clone)]
pub struct Survey {
    pub sketch: Sketch,
    /// By board.
    pub answers: BTreeMap<u64, Answer>,
    /// What was at the end of each route that was tried.
    pub found: BTreeMap<Vec<i16>, Found>,
}

pub enum Setback {
    /// A mapper of higher rank has answered.
    Outranked(Answer),
    Unplugged,
    Contradiction,
    /// Without compares, the copies of crossbars that have no hosts multiply with each step from one that has.
    Endless,
}

impl From<Contradiction> for Setback {
    fn from(_: Contradiction) -> Self {
        Self::Contradiction
    }
}

pub struct Explorer<'a> {
    pub network: &'a mut Network,
    pub messenger: &'a mut Messenger,
    pub options: &'a Options,
}

impl Explorer<'_> {
    pub fn explore(&mut self, last: Option<&Survey>) -> Result<Survey, Setback> {
        if !self.messenger.probe(self.network, &[Vec::new()])[0] {
            return Err(Setback::Unplugged);
        }
        let (board, radix) = (self.messenger.board, self.network.radix());
        let own = &self.network.boards[&board];
        let own = Answer { board, host: own.host.clone(), id: own.id, mapper: own.mapper };
        let mut survey =
            Survey { sketch: Sketch::new(board, radix), answers: [(board, own)].into(), found: BTreeMap::new() };
        let last = last.filter(|_| self.options.remember_nodes);
        for crossbar in 0.. {
            match survey.sketch.crossbars.get(crossbar) {
                None => break,
                Some(next) if next.route.len() > LONGEST_ROUTE || survey.sketch.explored > MOST_SWITCHES => {
                    return Err(Setback::Endless);
                }
                Some(next) if crossbar > 0 && self.options.max_depth.is_some_and(|depth| next.route.len() >= depth) => {
                    break;
                }
                Some(_) if survey.sketch.is_copy(crossbar) => continue,
                Some(_) => {}
            }
            let remembered = |socket| last.and_then(|last| last.found.get(&survey.sketch.route_to(socket)).copied());
            let mut sockets: Vec<_> = (1..radix).flat_map(|turn| [(crossbar, turn), (crossbar, -turn)]).collect();
            sockets.sort_by_cached_key(|&socket| remembered(socket).unwrap_or(Found::Nothing));
            let known_crossbars: Vec<_> =
                sockets.iter().copied().filter(|&socket| remembered(socket) == Some(Found::Crossbar)).collect();

            // A probe that comes home saves all the tries of a scout that would not.
            self.sweep(&mut survey, Message::Probe, &known_crossbars)?;
            self.sweep(&mut survey, Message::Scout, &sockets)?;
            if self.options.compare_switches {
                self.compare(&mut survey.sketch, crossbar)?;
            }
            self.sweep(&mut survey, Message::Probe, &sockets)?;
            survey.sketch.finish(crossbar);
        }
        Ok(survey)
    }

    /// Scouts or probes those sockets that are still open when their turn comes.
    fn sweep(&mut self, survey: &mut Survey, message: Message, sockets: &[Socket]) -> Result<(), Setback> {
        let mut sockets = sockets.iter().copied();
        loop {
            let open = sockets.by_ref().filter(|&socket| survey.sketch.is_open(socket));
            let batch: Vec<_> = open.take(self.messenger.window(message)).collect();
            if batch.is_empty() {
                return Ok(());
            }
            let routes: Vec<_> = batch.iter().map(|&socket| survey.sketch.route_to(socket)).collect();
            let results = self.ask(message, &routes, &mut survey.answers)?;
            for ((socket, route), found) in batch.into_iter().zip(routes).zip(results) {
                match found {
                    Found::Host(board) => survey.sketch.add_host(socket, board)?,
                    Found::Crossbar => survey.sketch.add_crossbar(socket)?,
                    // Silence to a scout says nothing until a probe has been silent too.
                    Found::Nothing if message == Message::Scout => continue,
                    Found::Nothing => {}
                }
                survey.found.insert(route, found);
            }
        }
    }

    fn ask(
        &mut self,
        message: Message,
        routes: &[Vec<i16>],
        answers: &mut BTreeMap<u64, Answer>,
    ) -> Result<Vec<Found>, Setback> {
        if message == Message::Probe {
            let echoes = self.messenger.probe(self.network, routes);
            return Ok(echoes.into_iter().map(|echo| if echo { Found::Crossbar } else { Found::Nothing }).collect());
        }
        let own_rank = (Some(self.options.level), self.messenger.board);
        let results = self.messenger.scout(self.network, routes).into_iter().map(|answer| match answer {
            Some(answer) if (answer.mapper, answer.board) > own_rank => Err(Setback::Outranked(answer)),
            Some(answer) => Ok(Found::Host(answers.entry(answer.board).insert_entry(answer).get().board)),
            None => Ok(Found::Nothing),
        });
        results.collect()
    }

    /// If a crossbar without hosts is an explored one, we came in by a port at which that has an unexplored neighbour.
    fn compare(&mut self, sketch: &mut Sketch, new: usize) -> Result<(), Setback> {
        let hostless = |crossbar: usize| {
            !sketch.is_copy(crossbar)
                && sketch.crossbars[crossbar].ports.values().all(|peer| matches!(peer, Peer::Crossbar(_)))
        };
        if !hostless(new) {
            return Ok(());
        }
        let unexplored = |peer: &Peer| matches!(*peer, Peer::Crossbar(far) if sketch.resolve(far).0 >= new);
        let mut candidates = (0..new).filter(|&known| hostless(known)).flat_map(|known| {
            sketch.crossbars[known]
                .ports
                .iter()
                .filter(|(_, peer)| unexplored(peer))
                .map(move |(&port, _)| (known, port))
        });
        let same = loop {
            let batch: Vec<Socket> = candidates.by_ref().take(self.messenger.window(Message::Compare)).collect();
            let route = |&(known, port): &Socket| {
                there_and_back(&sketch.crossbars[new].route, -port, &sketch.crossbars[known].route)
            };
            let echoes =
                self.messenger.echo(self.network, Message::Compare, &batch.iter().map(route).collect::<Vec<_>>());
            match echoes.iter().position(|&echo| echo) {
                Some(found) => break batch[found],
                None if batch.is_empty() => return Ok(()),
                None => {}
            }
        };
        Ok(sketch.merge((new, 0), same)?)
    }

    /// Repeats the scouts and probes of the last survey. Returns it with fresh answers if all come out as before.
    pub fn verify(&mut self, last: &Survey) -> Result<Option<Survey>, Setback> {
        let mut survey = last.clone();
        for message in [Message::Scout, Message::Probe] {
            let asked = last.found.iter().filter(|(_, found)| match found {
                Found::Host(_) => message == Message::Scout,
                Found::Crossbar => message == Message::Probe,
                Found::Nothing => true,
            });
            let (routes, expected): (Vec<_>, Vec<_>) = asked.map(|(route, found)| (route.clone(), *found)).unzip();
            self.messenger.verifying = true;
            let results = self.ask(message, &routes, &mut survey.answers);
            self.messenger.verifying = false;
            if results? != expected {
                return Ok(None);
            }
        }
        let board = self.messenger.board;
        survey.answers.entry(board).and_modify(|own| own.id = self.network.boards[&board].id);
        Ok(Some(survey))
    }
}
