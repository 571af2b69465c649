//! Making communicators. One member mints the new context and tells the others, so nothing is searched for or retried.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::atomic::Ordering::Relaxed;

use muster_base::{Result, ensure, error};
use muster_coll::{self as algorithms, Channel as _, Even, inter};
use muster_datatype::{BOR, Buffer, Element, UINT64_T};
use smallvec::{SmallVec, smallvec};

use super::{Comm, Context};
use crate::coll::Collective;
use crate::group::Comparison;
use crate::{Group, Status, runtime};

/// A rank's colour, key and offered context in a split. The key is `ABSENT` if it joins no communicator.
type Entry = [u64; 3];
const ABSENT: u64 = u64::MAX;

fn mint() -> u64 {
    runtime::get().mint_context().0
}

impl Comm {
    /// The words of this group's rank 0, and those of the other group's. Without another group, the first twice.
    fn leaders_words<const N: usize>(&self, mut own: [u64; N]) -> Result<[[u64; N]; 2]> {
        let (mut theirs, either) = ([0; N], BOR.reducer(&UINT64_T)?);
        self.collective(Collective::Creation, async |channel| {
            algorithms::bcast(channel, Buffer::of_mut(&mut own), 0).await;
            match channel.remote_size() {
                0 => theirs = own,
                _ => inter::allreduce(channel, either, Buffer::of(&own), Buffer::of_mut(&mut theirs)).await,
            }
        })?;
        Ok([own, theirs])
    }

    /// The same members under a new context, with no topology.
    pub fn renewed(&self) -> Result<Self> {
        let [[own], [theirs]] = self.leaders_words([mint()])?;
        Ok(self.with_context(Context(own.min(theirs))))
    }

    pub fn dup(&self) -> Result<Self> {
        Ok(Self { topology: self.topology.clone(), ..self.renewed()? })
    }

    /// A duplicate that needs no message, as `MPI_Comm_idup` must return one at once. It stays on this one's lane.
    pub fn dup_at_once(&self) -> Self {
        let context = self.context.derived(("duplicate", self.duplicates.fetch_add(1, Relaxed)));
        Self { topology: self.topology.clone(), ..self.with_context(context) }
    }

    /// `None` for a rank without a colour, or whose colour the other group lacks.
    pub fn split(&self, color: Option<u64>, key: i32) -> Result<Option<Self>> {
        let own: Entry = [color.unwrap_or(0), color.map_or(ABSENT, |_| key.abs_diff(i32::MIN).into()), mint()];
        let size = self.size() as usize;
        let mut entries: SmallVec<[Entry; 8]> =
            smallvec![[0; 3]; size + self.remote().map_or(0, |remote| remote.size() as usize)];
        let (local, remote) = entries.split_at_mut(size);
        self.collective(Collective::Creation, async |channel| {
            let room = |entries| Even { whole: Buffer::of_mut(<[Entry]>::as_flattened_mut(entries)), each: own.len() };
            algorithms::allgather(channel, Some(Buffer::of(&own)), room(local)).await;
            if channel.remote_size() > 0 {
                inter::allgather(channel, Buffer::of(&own), room(remote)).await;
            }
        })?;
        let Some(color) = color else { return Ok(None) };
        let choose = |entries: &[Entry], from: &Group| {
            let matching = entries.iter().zip(0u32..).filter(|(entry, _)| entry[0] == color && entry[1] != ABSENT);
            let mut members: SmallVec<[_; 8]> = matching.map(|(entry, rank)| (entry[1], rank)).collect();
            members.sort_unstable();
            let context = entries[members.first()?.1 as usize][2];
            Some((context, Group::from_peers(members.iter().map(|&(_, rank)| from.peer(rank)))))
        };
        Ok(choose(&entries[..size], &self.group).and_then(|(context, group)| match self.remote() {
            None => Some(Self::new(Context(context), group, None)),
            Some(remote) => {
                let (theirs, remote) = choose(&entries[size..], remote)?;
                Some(Self::new(Context(context.min(theirs)), group, Some(remote)))
            }
        }))
    }

    /// The ranks below `count`, or `None` on the others.
    pub(crate) fn first_ranks(&self, count: u32) -> Result<Option<Self>> {
        let context = self.renewed()?.context;
        Ok((self.rank < count)
            .then(|| Self::new(context, Group::from_peers(self.group.peers().take(count as usize)), None)))
    }

    fn check_subgroup(&self, group: &Group) -> Result<()> {
        ensure!(group.is_within(&self.group), Group, "group has a member that is not in the communicator");
        Ok(())
    }

    /// Called by every rank. On an intracommunicator they may name different groups that do not overlap.
    pub fn create(&self, group: &Group) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        let rank = group.own_rank();
        let color = rank.and_then(|_| if self.remote.is_some() { Some(0) } else { self.group.rank_of(group.peer(0)) });
        self.split(color.map(u64::from), rank.unwrap_or(0) as i32)
    }

    /// Called by the members of `group` alone.
    pub fn create_group(&self, group: &Group, tag: i32) -> Result<Option<Self>> {
        self.check_subgroup(group)?;
        Self::gathering(self.context, group, tag).map(|members| members.renewed()).transpose()
    }

    /// Called by the members of `group` alone, which need no communicator in common.
    pub fn from_group(group: &Group, tag: &str) -> Result<Option<Self>> {
        Self::gathering(Context::ALONE, group, tag).map(|members| members.renewed()).transpose()
    }

    /// Where the members of `group` meet to agree on a context, apart from any other group or tag.
    fn gathering(near: Context, group: &Group, tag: impl Hash) -> Option<Self> {
        group.own_rank().map(|_| Self::new(near.derived(("gathering", tag, group.to_words())), group.clone(), None))
    }

    /// Joins this intracommunicator and another in an intercommunicator. Only the leader calls `bridge`, for a
    /// communicator that reaches the other leader and its rank there.
    fn join(&self, leader: u32, tag: i32, bridge: impl FnOnce() -> Result<(Self, i32)>) -> Result<Self> {
        let mut leaders = None;
        let negotiate = || {
            let (bridge, other) = leaders.insert(bridge()?);
            let own = [vec![mint()], self.group.to_words()].concat();
            let mut theirs = bridge.swap_vec(&own, *other, tag)?;
            theirs[0] = own[0].min(theirs[0]);
            Ok(theirs)
        };
        // A leader that fails still tells its group, with no words.
        let outcome: Result<Vec<u64>> = if self.rank == leader { negotiate() } else { Ok(Vec::new()) };
        let mut words = outcome.as_ref().cloned().unwrap_or_default();
        self.bcast_vec(&mut words, leader)?;
        outcome?;
        let (&context, members) =
            words.split_first().ok_or_else(|| error!(Other, "the leader, rank {leader}, failed"))?;
        let remote = Group::from_words(members);
        ensure!(!self.group.peers().any(|peer| remote.contains(peer)), Comm, "the two groups have a member in common");
        if self.group.peers().chain(remote.peers()).any(|peer| peer >= runtime::get().job().size) {
            // Some members may never have heard of each other.
            return self.meet(leader, |offer| {
                let (bridge, other) = leaders.expect("the leader has negotiated");
                bridge.swap_vec(&offer, other, tag)
            });
        }
        Ok(Self::new(Context(context), self.group.clone(), Some(remote)))
    }

    fn swap_vec<T: Element + Default>(&self, own: &[T], peer: i32, tag: i32) -> Result<Vec<T>> {
        let mut len = [0];
        self.swap(Buffer::of(&[own.len()]), Buffer::of_mut(&mut len), peer, tag)?;
        let mut theirs = vec![T::default(); len[0]];
        self.swap(Buffer::of(own), Buffer::of_mut(&mut theirs), peer, tag).map(|()| theirs)
    }

    fn swap(&self, data: Buffer, into: Buffer, peer: i32, tag: i32) -> Result<()> {
        // SAFETY: the buffer outlives the wait.
        let send = unsafe { self.start_send(data, peer, tag) };
        let received = self.receive(into, peer, tag, &mut Status::EMPTY.clone());
        send.wait()?.into_result().and(received)
    }

    /// Only the leader calls `peer`, for the communicator that the leaders share and the other's rank in it.
    pub fn intercomm<'a>(&self, leader: u32, tag: i32, peer: impl FnOnce() -> Result<(&'a Self, i32)>) -> Result<Self> {
        self.join(leader, tag, || {
            peer().map(|(peer, other)| (peer.with_context(peer.context.derived("bridge")), other))
        })
    }

    /// Only the leader calls `remote`, for the other group and its leader.
    pub fn intercomm_from_groups<'a>(
        group: &Group,
        leader: u32,
        tag: &str,
        remote: impl FnOnce() -> Result<(&'a Group, u32)>,
    ) -> Result<Self> {
        let members = Self::gathering(Context::ALONE, group, ("intercomm", tag));
        members.ok_or_else(|| error!(Group, "this process is not in local_group"))?.join(leader, 0, || {
            let (remote, other) = remote()?;
            let [own, other] = [group.peer(leader), remote.peer(other)].map(|peer| Group::range(peer, 1));
            let [a, b] =
                [&own, &other].map(|side| BuildHasherDefault::<DefaultHasher>::new().hash_one(side.to_words()));
            Ok((Self::new(Context::ALONE.derived(("bridge", tag, a.min(b), a.max(b))), own, Some(other)), 0))
        })
    }

    /// The two groups of this intercommunicator in one, with the `high` one second.
    pub fn merge(&self, high: bool) -> Result<Self> {
        let remote = self.remote().ok_or_else(|| error!(Comm, "intercomm is not an intercommunicator"))?;
        let [own, theirs] = self.leaders_words([high.into(), mint()])?;
        let (first, second) = if own < theirs { (&self.group, remote) } else { (remote, &self.group) };
        Ok(Self::new(Context(own.min(theirs)[1]), Group::from_peers(first.peers().chain(second.peers())), None))
    }

    pub fn compare(&self, other: &Self) -> Comparison {
        if self.context == other.context {
            return Comparison::Identical;
        }
        let remotes = match (self.remote(), other.remote()) {
            (Some(own), Some(theirs)) => own.compare(theirs),
            (None, None) => Comparison::Identical,
            _ => Comparison::Unequal,
        };
        remotes.max(self.group.compare(&other.group)).max(Comparison::Congruent)
    }
}
