//! Reductions and scans.

use muster_base::{Class, Result};
use muster_coll as algorithms;
use muster_coll::inter::{self, Root};
use muster_datatype::Buffer;

use super::{Call, Collective, across, alias_as_in_place, is_alias};
use crate::args::{Address, Form, Numbers, natural};
use crate::objects::{CommObject, OpObject, TypeObject};

type Type = &'static TypeObject;

impl Call<'_> {
    #[inline(always)]
    fn operand(&mut self, address: Address, count: usize, datatype: Type) -> Result<Buffer<'static>> {
        Ok(self.hold(address.buffer(count, &datatype.datatype)?))
    }

    /// The input and the output, which start at the same address if the call is in place.
    #[inline(always)]
    fn operands(
        &mut self,
        [send, receive]: [Address; 2],
        counts: [usize; 2],
        datatype: Type,
    ) -> Result<[Buffer<'static>; 2]> {
        let in_place = send.is_in_place() && !self.comm.is_inter();
        let input = (if in_place { receive } else { send }).buffer(counts[0], &datatype.datatype)?;
        let out = receive.buffer(counts[1], &datatype.datatype)?;
        if !in_place && is_alias(input, out) {
            alias_as_in_place()?;
        }
        Ok([self.hold(input), self.hold(out)])
    }
}

#[inline]
#[expect(clippy::too_many_arguments, reason = "the standard's")]
pub fn reduce(
    send: Address,
    receive: Address,
    count: usize,
    datatype: Type,
    op: &OpObject,
    root: i32,
    comm: &CommObject,
    form: Form,
) -> Result<()> {
    let mut call = Call::new(comm, form);
    if comm.is_inter() {
        let root = across(root);
        if root == Root::Beside {
            return call.run(Collective::Reduce, async |_| ());
        }
        let (signature, reducer) = call.reducer(Collective::Reduce, op, datatype)?;
        let data = call.operand(if root == Root::Here { receive } else { send }, count, datatype)?;
        return call.run(signature, async move |channel| inter::reduce(channel, reducer, data, data, root).await);
    }
    let root = root as u32;
    let (signature, reducer) = call.reducer(Collective::Reduce.root(root), op, datatype)?;
    let [input, out] = match call.rank() == root {
        true => call.operands([send, receive], [count; 2], datatype)?,
        false => [call.operand(send, count, datatype)?, Buffer::empty()],
    };
    call.run(signature, async move |channel| algorithms::reduce(channel, reducer, input, out, root).await)
}

#[inline]
pub fn allreduce(
    send: Address,
    receive: Address,
    count: usize,
    datatype: Type,
    op: &OpObject,
    comm: &CommObject,
    form: Form,
) -> Result<()> {
    let mut call = Call::new(comm, form);
    let (signature, reducer) = call.reducer(Collective::Allreduce, op, datatype)?;
    let [input, out] = call.operands([send, receive], [count; 2], datatype)?;
    if comm.is_inter() {
        return call.run(signature, async move |channel| inter::allreduce(channel, reducer, input, out).await);
    }
    call.run(signature, async move |channel| algorithms::allreduce(channel, reducer, input, out).await)
}

pub fn scan(
    send: Address,
    receive: Address,
    count: usize,
    datatype: Type,
    op: &OpObject,
    comm: &CommObject,
    form: Form,
) -> Result<()> {
    let mut call = Call::new(comm, form);
    let (signature, reducer) = call.reducer(Collective::Scan, op, datatype)?;
    let [input, out] = call.operands([send, receive], [count; 2], datatype)?;
    call.run(signature, async move |channel| algorithms::scan(channel, reducer, input, out).await)
}

pub fn exscan(
    send: Address,
    receive: Address,
    count: usize,
    datatype: Type,
    op: &OpObject,
    comm: &CommObject,
    form: Form,
) -> Result<()> {
    let mut call = Call::new(comm, form);
    let (signature, reducer) = call.reducer(Collective::Exscan, op, datatype)?;
    // Rank 0 gets no result, so its recvbuf may be null.
    let results = if call.rank() == 0 && receive.pointer().is_null() { 0 } else { count };
    let [input, out] = call.operands([send, receive], [count, results], datatype)?;
    call.run(signature, async move |channel| algorithms::exscan(channel, reducer, input, out).await)
}

#[inline]
pub fn reduce_scatter_block(
    send: Address,
    receive: Address,
    count: usize,
    datatype: Type,
    op: &OpObject,
    comm: &CommObject,
    form: Form,
) -> Result<()> {
    let mut call = Call::new(comm, form);
    let (signature, reducer) = call.reducer(Collective::ReduceScatterBlock, op, datatype)?;
    let [input, out] =
        call.operands([send, receive], [count.saturating_mul(comm.comm.size() as usize), count], datatype)?;
    if comm.is_inter() {
        let cuts = move |rank: u32| count * rank as usize;
        return call.run(signature, async move |it| inter::reduce_scatter(it, reducer, input, cuts, out).await);
    }
    call.run(signature, async move |channel| algorithms::reduce_scatter_block(channel, reducer, input, out).await)
}

pub fn reduce_scatter(
    send: Address,
    receive: Address,
    counts: Numbers,
    datatype: Type,
    op: &OpObject,
    comm: &CommObject,
    form: Form,
) -> Result<()> {
    let mut starts = Vec::with_capacity(comm.comm.size() as usize + 1);
    starts.push(0usize);
    for (rank, count) in counts.iter(comm.comm.size() as usize)?.enumerate() {
        starts.push(starts[rank].saturating_add(natural(count, Class::Count, counts.name)?));
    }
    let mut call = Call::new(comm, form);
    let starts = &call.keep(starts)[..];
    let (cuts, rank) = (|rank: u32| starts[rank as usize], call.rank());
    let (signature, reducer) = call.reducer(Collective::ReduceScatter, op, datatype)?;
    let [input, out] =
        call.operands([send, receive], [cuts(comm.comm.size()), cuts(rank + 1) - cuts(rank)], datatype)?;
    if comm.is_inter() {
        return call.run(signature, async move |it| inter::reduce_scatter(it, reducer, input, cuts, out).await);
    }
    call.run(signature, async move |channel| algorithms::reduce_scatter(channel, reducer, input, cuts, out).await)
}
