//! Which processes of other jobs this one is connected to, and what follows when one is lost.

use std::collections::BTreeMap;
use std::io;
use std::sync::Mutex;
use std::time::Duration;

use muster_transport::ProcessId;

use crate::{Group, Peer, runtime};

/// A launcher that we share with the lost process ends us in this time, and can say better what happened.
const LAUNCHERS_TURN: Duration = Duration::from_secs(1);

static TIES: Mutex<BTreeMap<u64, Vec<Group>>> = Mutex::new(BTreeMap::new());

/// Held by each communicator that has members of another job.
pub struct Tie(u64);

impl Tie {
    #[inline]
    pub fn of(group: &Group, remote: Option<&Group>) -> Option<Self> {
        let runtime = runtime::get();
        let groups = [group].into_iter().chain(remote);
        let is_mixed = runtime.streams().is_listening()
            && groups.clone().flat_map(Group::peers).any(|peer| peer >= runtime.job().size);
        is_mixed.then(|| {
            crate::watch::excuse();
            let mut ties = TIES.lock().unwrap();
            let key = ties.last_key_value().map_or(0, |(last, _)| last + 1);
            ties.insert(key, groups.cloned().collect());
            Self(key)
        })
    }

    pub fn cut(&self) {
        let groups = TIES.lock().unwrap().insert(self.0, Vec::new()).unwrap_or_default();
        let parted = groups.iter().flat_map(Group::peers).filter(|&peer| !is_connected(peer));
        runtime::get().streams().say_farewell(Some(&Vec::from_iter(parted)));
    }
}

impl Drop for Tie {
    fn drop(&mut self) {
        TIES.lock().unwrap().remove(&self.0);
    }
}

fn is_connected(peer: Peer) -> bool {
    peer < runtime::get().job().size
        || TIES.lock().unwrap().iter().any(|(_, groups)| groups.iter().any(|group| group.contains(peer)))
}

/// Connected processes fail together, as the standard has it; waiting for the lost one would never end.
pub fn on_loss(peer: Peer, id: ProcessId, cause: &io::Error) {
    if is_connected(peer) {
        std::thread::sleep(LAUNCHERS_TURN);
        runtime::get().job().abort(1, &format!("lost {id}, to which it is connected: {cause}"));
    }
}
