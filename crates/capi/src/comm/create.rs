//! The calls that make communicators.

use std::borrow::Cow;
use std::sync::Arc;

use muster_base::{Result, ensure};
use muster_engine::{Comm, Request};

use crate::attribute;
use crate::constants::{MPI_COMM_NULL, MPI_UNDEFINED, native};
use crate::errors::HandlerObject;
use crate::handle::{Handle, Kind};
use crate::info::Hints;
use crate::objects::{CommData, CommObject, GroupData, GroupObject};

fn duplicate(original: &CommObject, comm: Comm, hints: &Hints) -> Result<Handle> {
    let copy = original.child(CommData::new(Arc::new(comm)))?;
    copy.take_hints(hints);
    // The copy callback's error is the one to report, whatever the delete callbacks then say.
    attribute::copy_all(&original.common, &copy.common).inspect_err(|_| drop(copy.release()))?;
    Ok(copy.handle())
}

pub fn comm_dup(comm: &CommObject) -> Result<Handle> {
    comm_dup_with_info(comm, Hints::default())
}

pub fn comm_dup_with_info(comm: &CommObject, hints: Hints) -> Result<Handle> {
    duplicate(comm, comm.comm.dup()?, &hints)
}

pub fn comm_idup(comm: &CommObject) -> Result<(Handle, Request)> {
    comm_idup_with_info(comm, Hints::default())
}

pub fn comm_idup_with_info(comm: &CommObject, hints: Hints) -> Result<(Handle, Request)> {
    Ok((duplicate(comm, comm.comm.dup_at_once(), &hints)?, Request::DONE))
}

pub fn comm_split(comm: &CommObject, color: i32, key: i32) -> Result<Handle> {
    ensure!(color >= 0 || color == MPI_UNDEFINED, Arg, "color is {color}, but must be MPI_UNDEFINED or not negative");
    comm.adopt(comm.comm.split(color.try_into().ok(), key)?, &Hints::default())
}

pub fn comm_create(comm: &CommObject, group: &GroupObject) -> Result<Handle> {
    comm.adopt(comm.comm.create(&group.group)?, &Hints::default())
}

pub fn comm_create_group(comm: &CommObject, group: &GroupObject, tag: i32) -> Result<Handle> {
    comm.adopt(comm.comm.create_group(&group.group, tag)?, &Hints::default())
}

pub fn intercomm_create(local: &CommObject, leader: i32, peer: Handle, remote_leader: i32, tag: i32) -> Result<Handle> {
    let leader = local.comm.group().checked_rank(leader.into(), "local_leader")?;
    let joined = local.comm.intercomm(leader, tag, || {
        let peer = &peer.object::<CommData>("peer_comm")?.comm;
        let other = peer.remote().unwrap_or(peer.group()).checked_rank(remote_leader.into(), "remote_leader")?;
        Ok((peer, other as i32))
    })?;
    local.adopt(joined, &Hints::default())
}

pub fn intercomm_merge(comm: &CommObject, high: bool) -> Result<Handle> {
    comm.adopt(comm.comm.merge(high)?, &Hints::default())
}

/// A communicator that has no parent to inherit from.
fn from_groups(
    origin: &GroupObject,
    tag: &str,
    hints: &Hints,
    handler: &HandlerObject,
    make: impl FnOnce() -> Result<Option<Comm>>,
) -> Result<Handle> {
    let limit = native::MPI_MAX_STRINGTAG_LEN.get() as usize;
    ensure!(tag.len() <= limit, Arg, "stringtag has {} characters, but the limit is {limit}", tag.len());
    let handler = handler.for_kind(Kind::Comm)?;
    let Some(comm) = make()? else { return Ok(MPI_COMM_NULL) };
    let comm = CommObject::new(CommData::new(Arc::new(comm)))?;
    comm.labels().handler = Some(handler);
    comm.common.descend_from(&origin.common);
    comm.take_hints(hints);
    Ok(comm.handle())
}

pub fn comm_create_from_group(
    group: &GroupObject,
    tag: Cow<str>,
    hints: Hints,
    handler: &HandlerObject,
) -> Result<Handle> {
    from_groups(group, &tag, &hints, handler, || Comm::from_group(&group.group, &tag))
}

pub fn intercomm_create_from_groups(
    local: &GroupObject,
    leader: i32,
    remote: Handle,
    remote_leader: i32,
    tag: Cow<str>,
    hints: Hints,
    handler: &HandlerObject,
) -> Result<Handle> {
    let remote = || {
        let remote = &remote.object::<GroupData>("remote_group")?.group;
        Ok((remote, remote.checked_rank(remote_leader.into(), "remote_leader")?))
    };
    from_groups(local, &tag, &hints, handler, || match &local.group {
        group if group.size() == 0 => Ok(None),
        group => Comm::intercomm_from_groups(group, group.checked_rank(leader.into(), "local_leader")?, &tag, remote)
            .map(Some),
    })
}
