//! Shared memory between the ranks of one host.
//!
//! Each ordered pair of ranks has, per lane, a single-writer ring for heads and short payloads. Longer payloads go
//! into the sender's pool, where several receivers can read one copy. Rings shrink as the job grows and pages are
//! touched only when used, so memory grows with the ranks and not with the pairs.

mod doorbell;
mod heap;
mod pool;
mod receiver;
mod ring;
mod segment;
mod sender;
mod stores;
mod words;

pub use doorbell::Doorbell;
pub use heap::{Claim, Heap, Mapping};
pub use pool::Shared;
pub use receiver::{Kept, Payload, Receiver, Tap};
pub use segment::Segment;
pub use sender::Sender;

#[cfg(test)]
mod tests {
    use super::ring::{Reader, Ring, Writer};
    use crate::Head;

    #[repr(align(128))]
    struct Memory([u8; 2048]);

    #[test]
    fn old_payload_never_passes_for_a_frame() {
        let mut memory = Memory([0; 2048]);
        // SAFETY: the memory is aligned, zeroed, larger than the footprint, and outlives both ends.
        let ring = unsafe { Ring::new(memory.0.as_mut_ptr(), 1024) };
        let (mut writer, mut reader) = (Writer::new(ring), Reader::new(ring));
        let mut position = 0;
        for round in 0..1000u32 {
            let len = round as usize * 37 % 257;
            // Each line of payload imitates the stamp that it would carry one lap later.
            let mut payload = vec![0; len];
            for (line, bytes) in payload.get_mut(32..).unwrap_or_default().chunks_mut(64).enumerate() {
                let imitation = ((position + 1 + line as u32 + 1024 / 64) | 1 << 31).to_ne_bytes();
                bytes.iter_mut().zip(imitation).for_each(|(byte, value)| *byte = value);
            }
            let head = Head { word: round.into(), ..Head::default() };
            assert!(writer.has_room(1, len));
            // SAFETY: there is room, and 256 bytes is the longest payload.
            unsafe { writer.write(head, false, len, |out| out.copy_from_slice(&payload)) };
            assert_eq!(reader.read(|head, _, data| (head, data.to_vec())), Some((head, payload)));
            assert!(!reader.is_ready(), "round {round}");
            reader.give_back();
            position += (32 + len as u32).div_ceil(64);
        }
    }
}
