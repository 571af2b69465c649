//! Frames as bytes on a stream: a header of 32 bytes, little-endian, then the payload.
//!
//! ```text
//! 0     3     4       8        16      20   24    32
//! mark  kind  length  context  source  tag  word
//! ```

use std::io;

use crate::Head;

pub const HEADER: usize = 32;
pub const LONGEST_PAYLOAD: usize = 128 << 10;
/// A frame for the engine.
const MESSAGE: [u8; 3] = *b"MSG";
/// The sender has finalized, so the end of the stream is no loss.
const FAREWELL: [u8; 3] = *b"BYE";

#[derive(Debug, PartialEq)]
pub enum Frame<'a> {
    Message(Head, &'a [u8]),
    Farewell,
}

pub fn header(head: Head, len: usize) -> [u8; HEADER] {
    let mut bytes = [0; HEADER];
    bytes[..3].copy_from_slice(&MESSAGE);
    bytes[3] = head.kind;
    bytes[4..8].copy_from_slice(&(len as u32).to_le_bytes());
    bytes[8..16].copy_from_slice(&head.context.to_le_bytes());
    bytes[16..20].copy_from_slice(&head.source.to_le_bytes());
    bytes[20..24].copy_from_slice(&head.tag.to_le_bytes());
    bytes[24..].copy_from_slice(&head.word.to_le_bytes());
    bytes
}

pub fn farewell() -> [u8; HEADER] {
    let mut bytes = [0; HEADER];
    bytes[..3].copy_from_slice(&FAREWELL);
    bytes
}

/// The first frame and its length, if all of it is there.
pub fn parse(bytes: &[u8]) -> io::Result<Option<(Frame<'_>, usize)>> {
    let Some((header, rest)) = bytes.split_first_chunk::<HEADER>() else { return Ok(None) };
    let ((halves, _), (words, _)) = (header.as_chunks::<4>(), header.as_chunks::<8>());
    let ([mark @ .., kind], len) = (halves[0], u32::from_le_bytes(halves[1]) as usize);
    match mark {
        FAREWELL => Ok(Some((Frame::Farewell, HEADER))),
        MESSAGE if len <= LONGEST_PAYLOAD => {
            let (source, tag) = (i32::from_le_bytes(halves[4]), i32::from_le_bytes(halves[5]));
            let head =
                Head { kind, context: u64::from_le_bytes(words[1]), source, tag, word: u64::from_le_bytes(words[3]) };
            Ok(rest.get(..len).map(|payload| (Frame::Message(head, payload), HEADER + len)))
        }
        _ => Err(io::Error::new(io::ErrorKind::InvalidData, "it sent a malformed frame")),
    }
}

/// Bytes on their way, in one piece. It grows to what the traffic needs, and never clears memory twice.
#[derive(Default)]
pub struct Backlog {
    bytes: Vec<u8>,
    start: usize,
    end: usize,
}

impl Backlog {
    pub fn bytes(&self) -> &[u8] {
        &self.bytes[self.start..self.end]
    }

    pub fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Room for `len` more bytes, which count once they are committed.
    pub fn room(&mut self, len: usize) -> &mut [u8] {
        if self.end + len > self.bytes.len() {
            self.bytes.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
            self.bytes.resize(self.bytes.len().max(self.end + len), 0);
        }
        &mut self.bytes[self.end..self.end + len]
    }

    pub fn commit(&mut self, len: usize) {
        self.end += len;
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.room(bytes.len()).copy_from_slice(bytes);
        self.commit(bytes.len());
    }

    pub fn consume(&mut self, len: usize) {
        self.start += len;
        if self.is_empty() {
            (self.start, self.end) = (0, 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_survive_being_cut_anywhere() {
        let head = Head { kind: 7, context: u64::MAX - 1, source: -3, tag: 9, word: 1 << 40 };
        let stream = [&header(head, 5)[..], b"hello", &farewell(), &header(head, 0)].concat();
        let expected = [Frame::Message(head, b"hello"), Frame::Farewell, Frame::Message(head, b"")];
        for cut in 1..=stream.len() {
            let (mut backlog, mut expected) = (Backlog::default(), expected.iter());
            for piece in stream.chunks(cut) {
                backlog.push(piece);
                while let Some((frame, len)) = parse(backlog.bytes()).unwrap() {
                    assert_eq!(Some(&frame), expected.next());
                    backlog.consume(len);
                }
            }
            assert!(backlog.is_empty() && expected.next().is_none());
        }
    }

    #[test]
    fn malformed_frames_are_errors() {
        assert!(parse(&[0; HEADER]).is_err());
        assert!(parse(&header(Head::default(), LONGEST_PAYLOAD + 1)).is_err());
    }
}
