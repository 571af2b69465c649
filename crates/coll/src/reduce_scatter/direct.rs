//! Every part goes straight to its owner, which reduces it. One step; cost `(p - 1) (α + n β + n γ)` for parts of `n`.

use muster_datatype::{Buffer, Reducer};

use crate::channel::{Channel, others};
use crate::rest::Rest;
use crate::{Blocks, fold};

#[inline(always)]
pub fn start<'a>(channel: &'a impl Channel, reducer: Reducer<'a>, parts: impl Blocks<'a>, out: Buffer<'a>) -> Rest<'a> {
    others(channel).for_each(|peer| channel.send(peer, parts(peer)));
    fold::from_all(channel, reducer, parts(channel.rank()), out)
}
