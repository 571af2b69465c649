//! Gives hosts their ids and their routes.

use std::collections::{BTreeSet, HashSet};

use super::messenger::{Message, Messenger};
use super::network::Network;
use super::options::Options;
use crate::format::gm::{Ids, SourceRoutes};

/// What a route takes in a message besides its turns: the id it leads to, and its length.
const ROUTE_OVERHEAD: usize = 3;

/// One configure message.
struct Part<'a> {
    board: u64,
    number: usize,
    routes: Vec<(u64, &'a Vec<i16>)>,
}

/// Returns the boards that have not acknowledged everything. Only hosts that have an id get routes, or are led to.
pub fn configure(
    network: &mut Network,
    messenger: &mut Messenger,
    options: &Options,
    boards: &[u64],
    ids: &Ids,
    routes: &SourceRoutes,
) -> BTreeSet<u64> {
    let own = messenger.board;
    let table = |board| {
        routes.get(&board).into_iter().flatten().filter(|(to, _)| ids.contains_key(to)).map(|(&to, route)| (to, route))
    };
    if boards.contains(&own) {
        let board = network.board_mut(own);
        if options.clear_routes {
            board.routes.clear();
        }
        board.id = Some(ids[&own].0);
        board.routes.extend(table(own).map(|(to, route)| (to, route.clone())));
    }

    let mut parts = Vec::new();
    for &board in boards.iter().filter(|&&board| board != own) {
        let (mut part, mut bytes) = (Part { board, number: 0, routes: Vec::new() }, 0);
        for route in table(board) {
            bytes += ROUTE_OVERHEAD + route.1.len();
            if part.routes.len() == options.max_configure_routes
                || (bytes > options.max_configure_bytes && !part.routes.is_empty())
            {
                let next = Part { board, number: part.number + 1, routes: Vec::new() };
                parts.push(std::mem::replace(&mut part, next));
                bytes = ROUTE_OVERHEAD + route.1.len();
            }
            part.routes.push(route);
        }
        parts.push(part);
    }
    if options.interleave_configures {
        parts.sort_by_key(|part| part.number);
    }

    network.rounds += 1;
    let mut open: BTreeSet<_> = (0..parts.len()).collect();
    let mut tries = vec![0; parts.len()];
    for attempt in 0.. {
        let mut started = HashSet::new();
        let in_turn =
            |&index: &usize| attempt == 0 || !options.resend_configures_in_order || started.insert(parts[index].board);
        let due: Vec<_> = open
            .iter()
            .copied()
            .filter(in_turn)
            .filter(|&index| tries[index] < messenger.timing.configure.tries)
            .collect();
        if due.is_empty() {
            break;
        }
        due.iter().for_each(|&index| tries[index] += 1);
        let packets = due.iter().filter_map(|&index| Some((index, &routes.get(&own)?.get(&parts[index].board)?[..])));
        let timeout = messenger.configure_timeout(attempt);
        let acknowledged = messenger.volley(network, Message::Configure, timeout, packets, |network, index, route| {
            let (part, round) = (&parts[index], network.rounds);
            // A board ignores a message that is meant for another.
            let (_, one_way) = network.send(own, route).filter(|&(to, _)| to == part.board)?;
            let board = network.board_mut(part.board);
            if std::mem::replace(&mut board.round, round) != round {
                board.routes.clear();
            }
            board.id = Some(ids[&part.board].0);
            board.routes.extend(part.routes.iter().map(|&(to, route)| (to, route.clone())));
            Some((network.answer(part.board, one_way)?, ()))
        });
        acknowledged.iter().for_each(|(index, ())| _ = open.remove(index));
    }
    open.into_iter().map(|index| parts[index].board).collect()
}
