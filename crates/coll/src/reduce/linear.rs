//! Every rank sends to the root, which does all the work. One step; cost `(p - 1) (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::rest::Rest;
use crate::{Channel, fold};

#[inline(always)]
pub fn start<'a>(
    channel: &'a impl Channel,
    reducer: Reducer<'a>,
    input: Buffer<'a>,
    out: Buffer<'a>,
    root: u32,
) -> Rest<'a> {
    if channel.rank() == root {
        return fold::from_all(channel, reducer, input, out);
    }
    channel.send(root, input);
    Rest::Posted
}
