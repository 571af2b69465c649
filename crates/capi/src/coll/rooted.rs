//! Broadcast, gather and scatter.

use muster_base::Result;
use muster_coll::inter::{self, Root};
use muster_coll::{self as algorithms, Even};
use muster_datatype::Buffer;

use super::{Call, Collective, across, listed};
use crate::args::{Blocks, Deferred, Form};
use crate::objects::CommObject;

#[inline]
pub fn bcast(buffer: Deferred, root: i32, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    if comm.is_inter() {
        let root = across(root);
        let data = if root == Root::Beside { Buffer::empty() } else { call.buffer(buffer)? };
        return call.run(Collective::Bcast, async move |channel| inter::bcast(channel, data, root).await);
    }
    let (data, root) = (call.buffer(buffer)?, root as u32);
    call.run(Collective::Bcast.root(root), async move |channel| algorithms::bcast(channel, data, root).await)
}

impl Call<'_> {
    /// The root's blocks, and this rank's own unless it is in place.
    #[inline(always)]
    fn even_at_root(
        &mut self,
        all: Deferred,
        own: Deferred,
        root: u32,
    ) -> Result<(Even<'static>, Option<Buffer<'static>>)> {
        if self.rank() != root {
            return Ok((Even { whole: Buffer::empty(), each: 0 }, Some(self.buffer(own)?)));
        }
        let all = self.even(all)?;
        Ok((all, self.unless_in_place(own, all.block(root))?))
    }

    fn list_at_root(&mut self, all: Blocks, own: Deferred, root: u32) -> Result<(List, Option<Buffer<'static>>)> {
        if self.rank() != root {
            return Ok((List::new(), Some(self.buffer(own)?)));
        }
        let all = self.list_for_peers(all)?;
        let own = self.unless_in_place(own, all[root as usize])?;
        Ok((all, own))
    }

    fn even_as_list(&mut self, all: Deferred) -> Result<List> {
        Ok((0..self.comm.peers()).map(self.even(all)?.blocks()).collect())
    }

    /// A gather or a scatter between two groups. `all` checks the root's blocks.
    fn across(
        mut self,
        which: Collective,
        all: impl Fn(&mut Self) -> Result<List>,
        own: Deferred,
        root: i32,
    ) -> Result<()> {
        let root = across(root);
        let all = if root == Root::Here { all(&mut self)? } else { List::new() };
        let own = if let Root::Remote(_) = root { self.buffer(own)? } else { Buffer::empty() };
        self.run_across(which, all, own, root)
    }

    fn run_across(self, which: Collective, all: List, own: Buffer<'static>, root: Root) -> Result<()> {
        self.run(which, async move |channel| match which {
            Collective::Gather | Collective::Gatherv => inter::gatherv(channel, own, listed(&all), root).await,
            _ => inter::scatterv(channel, listed(&all), own, root).await,
        })
    }
}

type List = Vec<Buffer<'static>>;

pub fn gather(send: Deferred, receive: Deferred, root: i32, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    if comm.is_inter() {
        return call.across(Collective::Gather, |call| call.even_as_list(receive), send, root);
    }
    let root = root as u32;
    let (into, data) = call.even_at_root(receive, send, root)?;
    call.run(Collective::Gather.root(root), async move |channel| algorithms::gather(channel, data, into, root).await)
}

pub fn gatherv(send: Deferred, receive: Blocks, root: i32, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    if comm.is_inter() {
        return call.across(Collective::Gatherv, |call| call.list_for_peers(receive), send, root);
    }
    let root = root as u32;
    let (into, data) = call.list_at_root(receive, send, root)?;
    call.run(Collective::Gatherv.root(root), async move |it| algorithms::gatherv(it, data, listed(&into), root).await)
}

pub fn scatter(send: Deferred, receive: Deferred, root: i32, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    if comm.is_inter() {
        return call.across(Collective::Scatter, |call| call.even_as_list(send), receive, root);
    }
    let root = root as u32;
    let (data, into) = call.even_at_root(send, receive, root)?;
    call.run(Collective::Scatter.root(root), async move |channel| algorithms::scatter(channel, data, into, root).await)
}

pub fn scatterv(send: Blocks, receive: Deferred, root: i32, comm: &CommObject, form: Form) -> Result<()> {
    let mut call = Call::new(comm, form);
    if comm.is_inter() {
        return call.across(Collective::Scatterv, |call| call.list_for_peers(send), receive, root);
    }
    let root = root as u32;
    let (data, into) = call.list_at_root(send, receive, root)?;
    call.run(Collective::Scatterv.root(root), async move |it| algorithms::scatterv(it, listed(&data), into, root).await)
}
