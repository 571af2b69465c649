//! Processes of other jobs: starting them, meeting them, and parting.
//!
//! Every way in ends in [`Comm::meet`]: each group collects its members' contacts, and the two leaders swap the lists
//! over whatever connects them. So whoever has a foreign process in a group knows how to reach it.

mod names;
mod port;
mod spawn;
pub(crate) mod ties;

use std::sync::mpsc;

use muster_base::{Class, Error, Result, ensure, error, system};
use muster_transport::Contact;

pub use muster_bootstrap::wire::Program;
pub use names::{look_up, publish, unpublish};
pub use port::{close_port, open_port};

use crate::{Comm, Context, Group, runtime};

impl Comm {
    /// Makes an intercommunicator with another group that does the same. Only the leader calls `swap`, which gives the
    /// other leader some bytes and returns that one's.
    pub(crate) fn meet(&self, leader: u32, swap: impl FnOnce(Vec<u8>) -> Result<Vec<u8>>) -> Result<Self> {
        let (runtime, streams) = (runtime::get(), runtime::get().streams());
        let contact = streams.contact().map_err(|cause| error!(Other, "cannot listen for other jobs: {cause}"));
        // A process that cannot listen still takes part, so that all fail and none waits.
        let contacts = self.allgather(&contact.as_ref().map_or(Contact::NONE, |contact| contact.to_bytes()))?;
        let offer = [&runtime.mint_context().0.to_le_bytes(), &contacts[..]].concat();
        let answer =
            self.share_outcome(leader, || swap(offer.clone()).map(|theirs| [&offer[..8], &theirs].concat()))?;
        contact?;

        let ([own, theirs, ..], _) = answer.as_chunks() else { return Err(malformed()) };
        let context = Context(u64::from_le_bytes(*own).min(u64::from_le_bytes(*theirs)));
        let parse =
            |contacts: &[u8]| contacts.chunks(Contact::BYTES).map(Contact::from_bytes).collect::<Option<Vec<_>>>();
        let remote = parse(&contacts).and(parse(&answer[16..])).filter(|all| !all.is_empty()).ok_or_else(malformed)?;
        let remote = Group::from_peers(remote.into_iter().map(|contact| streams.learn(contact)));
        ensure!(
            !self.group().peers().any(|peer| remote.contains(peer)),
            Comm,
            "the two groups have a member in common"
        );
        let joined = Self::new(context, self.group().clone(), Some(remote));
        // This connects the leaders, so that each job notices if the other dies.
        joined.barrier()?;
        Ok(joined)
    }

    /// Gives every rank the bytes or the error of `work`, which only the leader does.
    fn share_outcome(&self, leader: u32, work: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        let (mut bytes, class) = match (self.rank() == leader).then(work) {
            Some(Err(error)) => (error.to_string().into_bytes(), error.class() as u8),
            outcome => (outcome.transpose()?.unwrap_or_default(), 0),
        };
        bytes.push(class);
        self.bcast_vec(&mut bytes, leader)?;
        match bytes.pop().and_then(|class| Class::from_value(class.into())) {
            Some(class) => Err(Error::new(class, String::from_utf8_lossy(&bytes))),
            None => Ok(bytes),
        }
    }

    /// Waits for `work`, which blocks outside MPI, while this process's messages keep moving.
    fn wait_aside<T: Send + 'static>(&self, work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
        crate::watch::excuse();
        let (done, outcome) = mpsc::channel();
        let helper = system::spawn_helper("muster-wait", move || {
            let _ = done.send(work());
            runtime::get().wake();
        });
        let helper = helper.map_err(|cause| error!(Other, "cannot start a thread: {cause}"))?;
        let outcome = self.lanes().wait(|| outcome.try_recv().ok());
        let _ = helper.join();
        outcome
    }

    /// Finishes what is on its way, after which the members of other jobs may end, or fail, without harm to this one.
    pub fn disconnect(&self) -> Result<()> {
        self.lane.wait(|core| (!core.slots.has_unfinished_transfers(self.context().0)).then_some(()));
        self.barrier()?;
        self.tie.iter().for_each(ties::Tie::cut);
        Ok(())
    }
}

fn malformed() -> Error {
    error!(
        Other,
        "a process of one of the two groups could not listen for connections, or runs another version of Muster"
    )
}
