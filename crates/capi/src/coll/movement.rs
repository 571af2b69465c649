//! The collectives in which every rank hears from every other.

use muster_base::Result;
use muster_coll::{self as algorithms, Even, inter};
use muster_datatype::Buffer;

use super::{Call, Collective, alias_as_in_place, is_alias, listed};
use crate::args::{Blocks, Deferred, Form};
use crate::objects::CommObject;

#[inline]
pub fn barrier(comm: &CommObject, form: Form) -> Result<()> {
    let call = Call::new(comm, form);
    if comm.is_inter() {
        return call.run(Collective::Barrier, async |channel| inter::barrier(channel).await);
    }
    call.run(Collective::Barrier, async |channel| algorithms::barrier(channel).await)
}

#[inline]
pub fn allgather(send: Deferred, receive: Deferred, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    let into = call.even(receive)?;
    if comm.is_inter() {
        let data = call.buffer(send)?;
        return call.run(Collective::Allgather, async move |channel| inter::allgather(channel, data, into).await);
    }
    let data = call.unless_in_place(send, into.block(call.rank()))?;
    call.run(Collective::Allgather, async move |channel| algorithms::allgather(channel, data, into).await)
}

pub fn allgatherv(send: Deferred, receive: Blocks, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    let into = call.list_for_peers(receive)?;
    if comm.is_inter() {
        let data = vec![call.buffer(send)?; into.len()];
        return call.exchange_across(Collective::Allgatherv, data, into);
    }
    let data = call.unless_in_place(send, into[call.rank() as usize])?;
    call.run(Collective::Allgatherv, async move |channel| algorithms::allgatherv(channel, data, listed(&into)).await)
}

#[inline]
pub fn alltoall(send: Deferred, receive: Deferred, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    let into = call.even(receive)?;
    if comm.is_inter() {
        let list = |even: Even<'static>| (0..comm.peers()).map(even.blocks()).collect();
        let data = list(call.even(send)?);
        return call.exchange_across(Collective::Alltoall, data, list(into));
    }
    let mut data = if send.is_in_place() { None } else { Some(call.even(send)?) };
    if data.take_if(|data| is_alias(data.whole, into.whole)).is_some() {
        alias_as_in_place()?;
    }
    call.run(Collective::Alltoall, async move |channel| algorithms::alltoall(channel, data, into).await)
}

pub fn alltoall_listed(which: Collective, send: Blocks, receive: Blocks, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    let into = call.list_for_peers(receive)?;
    if comm.is_inter() {
        let data = call.list_for_peers(send)?;
        return call.exchange_across(which, data, into);
    }
    let mut data = if send.is_in_place() { None } else { Some(call.list_for_peers(send)?) };
    if data.take_if(|data| data.iter().zip(&into).all(|(&data, &into)| is_alias(data, into))).is_some() {
        alias_as_in_place()?;
    }
    call.run(which, async move |channel| {
        algorithms::alltoallv(channel, data.as_deref().map(listed), listed(&into)).await
    })
}

impl Call<'_> {
    fn exchange_across(self, which: Collective, data: Vec<Buffer<'static>>, into: Vec<Buffer<'static>>) -> Result<()> {
        self.run(which, async move |channel| inter::alltoallv(channel, listed(&data), listed(&into)).await)
    }
}
