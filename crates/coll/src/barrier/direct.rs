//! Every rank signals every other. One step; cost `(p - 1) α`.

use muster_datatype::Buffer;

use crate::channel::{Channel, others};
use crate::rest::Rest;

#[inline(always)]
pub fn post(channel: &impl Channel) -> Rest<'static> {
    channel.multicast(others(channel), Buffer::empty());
    others(channel).rev().for_each(|peer| channel.receive(peer, Buffer::empty()));
    Rest::Posted
}
