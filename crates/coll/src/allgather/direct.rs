//! Every rank sends its block to every other. One step; cost `(p - 1) (α + n β)`.

use muster_datatype::Buffer;

use crate::Blocks;
use crate::channel::{Channel, keep_own, others};
use crate::rest::Rest;

#[inline(always)]
pub fn post<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>) -> Rest<'static> {
    let own = into(channel.rank());
    channel.multicast(others(channel), data.unwrap_or(own));
    if let Some(data) = data {
        keep_own(channel, data, own);
    }
    others(channel).rev().for_each(|peer| channel.receive(peer, into(peer)));
    Rest::Posted
}
