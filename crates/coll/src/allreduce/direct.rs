//! Every rank sends its input to every other, and each does the whole reduction. One step;
//! cost `(p - 1) (α + n β + n γ)`.

use muster_datatype::{Buffer, Reducer};

use crate::channel::{Channel, others};
use crate::fold::{self, same};
use crate::scratch::Scratch;

#[inline]
pub async fn run(channel: &impl Channel, reducer: Reducer<'_>, input: Buffer<'_>, out: Buffer<'_>) {
    let mut scratch = Scratch::default();
    let input = if same(input, out) { scratch.copy_of(input) } else { input };
    channel.multicast(others(channel), input);
    fold::from_all(channel, reducer, input, out).await;
    channel.settle(0, 0).await;
}
