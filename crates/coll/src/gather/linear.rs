//! Every rank sends straight to the root. Cost `(p - 1) (α + n β)`.

use muster_datatype::Buffer;

use crate::Blocks;
use crate::channel::{Channel, keep_own, others};
use crate::rest::Rest;

#[inline(always)]
pub fn post<'a>(channel: &impl Channel, data: Option<Buffer<'_>>, into: impl Blocks<'a>, root: u32) -> Rest<'static> {
    if channel.rank() == root {
        others(channel).for_each(|peer| channel.receive(peer, into(peer)));
        if let Some(data) = data {
            keep_own(channel, data, into(root));
        }
    } else if let Some(data) = data {
        channel.send(root, data);
    }
    Rest::Posted
}
