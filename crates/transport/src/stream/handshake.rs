//! How the two ends of a new connection prove that they know the acceptor's key. No I/O happens here.
//!
//! ```text
//! dialer                               acceptor
//!   hello (who, to whom, why, nonce), seal ->        a stranger gets no answer
//!                             <- nonce, seal
//!   seal ->                                          a replayed hello ends here
//! ```
//!
//! Each seal is an HMAC of all that came before it. Then the *arbiter* sends one byte that keeps the connection or
//! drops it. For a lane that is the lower process, so two that dial each other at once end up with one connection.

use hmac::{Hmac, Mac};
use muster_base::system::random;
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::contact::{Key, ProcessId};
use crate::LANES;

/// Covers the frames too.
const VERSION: u32 = 1;
const HELLO: usize = 64;
const NONCE: usize = 16;
const SEAL: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Purpose {
    Lane(usize),
    Port(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hello {
    version: u32,
    pub from: ProcessId,
    pub to: ProcessId,
    pub purpose: Purpose,
}

/// What a handshake waits for.
#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Hello,
    Answer,
    Proof,
    Verdict,
}

#[derive(Debug, PartialEq)]
pub enum Step {
    /// Send these bytes and read on.
    Continue(Vec<u8>),
    /// Send these bytes, then the verdict.
    Decide(Vec<u8>, Hello),
    /// The arbiter keeps the connection, or not.
    Decided(bool, Hello),
    Reject,
}

pub struct Handshake {
    me: ProcessId,
    transcript: Hmac<Sha256>,
    stage: Stage,
    hello: Option<Hello>,
}

impl Handshake {
    pub fn accept(me: ProcessId, key: &Key) -> Self {
        Self {
            me,
            transcript: Hmac::new_from_slice(key).expect("HMAC takes any key"),
            stage: Stage::Hello,
            hello: None,
        }
    }

    /// Also returns the first bytes to send.
    pub fn dial(me: ProcessId, to: ProcessId, key: &Key, purpose: Purpose) -> (Self, Vec<u8>) {
        let hello = Hello { version: VERSION, from: me, to, purpose };
        let mut handshake = Self { stage: Stage::Answer, hello: Some(hello), ..Self::accept(me, key) };
        let mut bytes = [0; HELLO];
        postcard::to_slice(&hello, &mut bytes).expect("the longest hello fits");
        let opening = handshake.seal(&[&bytes[..], &random::<NONCE>()].concat());
        (handshake, opening)
    }

    /// How many bytes the next step takes.
    pub fn wants(&self) -> usize {
        match self.stage {
            Stage::Hello => HELLO + NONCE + SEAL,
            Stage::Answer => NONCE + SEAL,
            Stage::Proof => SEAL,
            Stage::Verdict => 1,
        }
    }

    /// Whether the other end has yet to show any knowledge of the key.
    pub fn is_unproven(&self) -> bool {
        matches!(self.stage, Stage::Hello | Stage::Answer)
    }

    pub fn step(&mut self, bytes: &[u8]) -> Step {
        self.try_step(bytes).unwrap_or(Step::Reject)
    }

    fn try_step(&mut self, bytes: &[u8]) -> Option<Step> {
        if self.stage == Stage::Verdict {
            return Some(Step::Decided(bytes == [1], self.hello?));
        }
        let body = self.unseal(bytes)?;
        if self.stage == Stage::Hello {
            let hello: Hello = postcard::from_bytes(body).ok()?;
            let no_such_lane = matches!(hello.purpose, Purpose::Lane(LANES..));
            self.hello = Some(hello).filter(|_| hello.version == VERSION && hello.to == self.me && !no_such_lane);
            self.stage = Stage::Proof;
            return self.hello.map(|_| Step::Continue(self.seal(&random::<NONCE>())));
        }
        let (hello, dialed) = (self.hello?, self.stage == Stage::Answer);
        let reply = if dialed { self.seal(&[]) } else { Vec::new() };
        let dialer_decides = matches!(hello.purpose, Purpose::Lane(_)) && hello.from < hello.to;
        self.stage = Stage::Verdict;
        Some(if dialed == dialer_decides { Step::Decide(reply, hello) } else { Step::Continue(reply) })
    }

    fn seal(&mut self, body: &[u8]) -> Vec<u8> {
        self.transcript.update(body);
        let seal = self.transcript.clone().finalize().into_bytes();
        self.transcript.update(&seal);
        [body, &seal].concat()
    }

    fn unseal<'a>(&mut self, bytes: &'a [u8]) -> Option<&'a [u8]> {
        let (body, seal) = bytes.split_last_chunk::<SEAL>()?;
        self.transcript.update(body);
        self.transcript.clone().verify_slice(seal).ok()?;
        self.transcript.update(seal);
        Some(body)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOW: ProcessId = ProcessId { job: 1, rank: u32::MAX };
    const HIGH: ProcessId = ProcessId { job: u64::MAX, rank: u32::MAX };
    const KEY: Key = [7; 16];

    fn sent(step: Step) -> Vec<u8> {
        let (Step::Continue(bytes) | Step::Decide(bytes, _)) = step else { panic!("{step:?}") };
        bytes
    }

    #[test]
    fn exactly_one_end_decides() {
        let cases = [(LOW, HIGH, Purpose::Lane(7), true), (HIGH, LOW, Purpose::Lane(0), false)];
        for (from, to, purpose, dialer_decides) in
            cases.into_iter().chain([(LOW, HIGH, Purpose::Port(u64::MAX), false)])
        {
            let ((mut dialer, hello), mut acceptor) =
                (Handshake::dial(from, to, &KEY, purpose), Handshake::accept(to, &KEY));
            assert_eq!(hello.len(), acceptor.wants());
            let proof = dialer.step(&sent(acceptor.step(&hello)));
            assert_eq!(matches!(proof, Step::Decide(..)), dialer_decides);
            assert_eq!(matches!(acceptor.step(&sent(proof)), Step::Decide(..)), !dialer_decides);
        }
    }

    #[test]
    fn strangers_and_replays_are_rejected() {
        let dial = |key, lane| Handshake::dial(LOW, HIGH, key, Purpose::Lane(lane));
        assert_eq!(Handshake::accept(HIGH, &KEY).step(&dial(&[8; 16], 0).1), Step::Reject);
        assert_eq!(Handshake::accept(HIGH, &KEY).step(&dial(&KEY, LANES).1), Step::Reject);
        assert_eq!(Handshake::accept(LOW, &KEY).step(&dial(&KEY, 0).1), Step::Reject);
        assert_eq!(dial(&KEY, 0).0.step(&[0; NONCE + SEAL]), Step::Reject);

        let (mut dialer, hello) = dial(&KEY, 0);
        let proof = sent(dialer.step(&sent(Handshake::accept(HIGH, &KEY).step(&hello))));
        let mut again = Handshake::accept(HIGH, &KEY);
        sent(again.step(&hello));
        assert_eq!(again.step(&proof), Step::Reject);
    }
}
