//! The root sends straight to every rank. Cost `(p - 1) (α + n β)`.

use muster_datatype::Buffer;

use crate::Blocks;
use crate::channel::{Channel, keep_own, others};
use crate::rest::Rest;

#[inline(always)]
pub fn post<'a>(channel: &impl Channel, data: impl Blocks<'a>, into: Option<Buffer<'_>>, root: u32) -> Rest<'static> {
    if channel.rank() == root {
        others(channel).for_each(|peer| channel.send(peer, data(peer)));
        if let Some(into) = into {
            keep_own(channel, data(root), into);
        }
    } else if let Some(into) = into {
        channel.receive(root, into);
    }
    Rest::Posted
}
