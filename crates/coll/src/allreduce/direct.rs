//! Every rank sends its input to every other, and each does the whole reduction. One step;
//! cost `(p - 1) (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::channel::{Channel, others};
use crate::fold::{self, same};
use crate::rest::{Rest, steps};
use crate::scratch::Scratch;

#[inline(always)]
pub fn start<'a>(channel: &'a impl Channel, reducer: Reducer<'a>, input: Buffer<'a>, out: Buffer<'a>) -> Rest<'a> {
    channel.multicast(others(channel), input);
    if !same(input, out) || channel.is_idle() {
        return fold::from_all(channel, reducer, input, out);
    }
    // The input is still being sent, so the result cannot take its place yet.
    steps(async move {
        let mut scratch = Scratch::default();
        let result = scratch.like(out);
        fold::from_all(channel, reducer, input, result).finish(channel).await;
        out.copy_from(result);
    })
}
