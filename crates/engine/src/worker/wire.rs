//! The frames of the point-to-point protocol.
//!
//! ```text
//! short        Whole ->
//! eager        Eager -> Data ... ->
//! synchronous  EagerSync -> Data ... ->     <- Matched
//! long         Offer ->     <- Accept       Resume -> Data ... ->
//! ```
//!
//! `Data` belongs to the opening frame last sent on the same link, so messages never interleave. Answers may.

use muster_transport::Head;

use super::matching::Envelope;

/// `word` is the signature of the collective call, or 0; the payload is the message.
pub const WHOLE: u8 = 0;
/// These three open a message. `word` is the signature; the payload is an [`Announcement`].
pub const EAGER: u8 = 1;
pub const EAGER_SYNC: u8 = 2;
pub const OFFER: u8 = 3;
/// Opens an accepted offer. `word` is the receive.
pub const RESUME: u8 = 4;
pub const DATA: u8 = 5;
/// `word` is the receive in the high half and the send in the low half.
pub const ACCEPT: u8 = 6;
/// In these three, `word` is the send.
pub const MATCHED: u8 = 7;
pub const CANCEL: u8 = 8;
pub const CANCELLED: u8 = 9;
/// An offer of a message that would have been eager, had the receiver not asked for `HOLD_BACK`.
pub const HELD: u8 = 10;
pub const HOLD_BACK: u8 = 11;
pub const GO_ON: u8 = 12;
/// Never sent: the kind of a held message that has been accepted before its receive.
pub const FETCHED: u8 = 13;

/// Marks a receive in `ACCEPT` and `RESUME` as standing for an unexpected message.
pub const UNEXPECTED: u32 = 1 << 31;

pub fn control(kind: u8, word: u64) -> Head {
    Head { kind, word, ..Head::default() }
}

#[inline(always)]
pub fn envelope(head: Head) -> Envelope {
    Envelope { context: head.context, source: head.source, tag: head.tag }
}

#[derive(Clone, Copy, Default)]
pub struct Announcement {
    pub len: usize,
    pub send: u32,
}

impl Announcement {
    pub const BYTES: usize = 16;

    pub fn encode(self) -> [u8; Self::BYTES] {
        (u128::from(self.send) << 64 | self.len as u128).to_le_bytes()
    }

    pub fn decode(bytes: &[u8]) -> Self {
        let value = u128::from_le_bytes(bytes.try_into().expect("an opening frame holds an announcement"));
        Self { len: value as usize, send: (value >> 64) as u32 }
    }
}
