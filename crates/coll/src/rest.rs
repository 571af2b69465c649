//! Starting a collective without building a future for it.
//!
//! Small calls among few ranks are over in one step, and nested futures would cost them as much as their messages do.
//! So an algorithm of one step is a plain function that posts, and only one with more steps has a future, in a box.

use std::pin::Pin;

use crate::Channel;

/// What is left to do of a call that has been started.
#[must_use]
pub(crate) enum Rest<'a> {
    /// Everything has been posted.
    Posted,
    /// Steps that end with nothing open.
    Steps(Pin<Box<dyn Future<Output = ()> + 'a>>),
}

#[inline(always)]
pub(crate) fn steps<'a>(steps: impl Future<Output = ()> + 'a) -> Rest<'a> {
    Rest::Steps(Box::pin(steps))
}

impl Rest<'_> {
    #[inline]
    pub async fn finish(self, channel: &impl Channel) {
        match self {
            Self::Posted => channel.settle(0, 0).await,
            Self::Steps(steps) => steps.await,
        }
    }
}
