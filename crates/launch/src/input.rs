//! Standard input for one rank.
//!
//! A file or a pipe is handed over as it is, so the launcher copies nothing and the rank sets the pace. Only our
//! controlling terminal is relayed, because a rank is not in its foreground process group.

use std::io::{self, PipeWriter, Write};
use std::os::fd::{AsFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};
use rustix::pipe::PIPE_BUF;
use rustix::termios::tcgetpgrp;

/// No signal tells a running process that it was brought to the foreground.
const BACKGROUND_CHECK: Duration = Duration::from_millis(200);

pub struct Relay {
    terminal: io::Stdin,
    rank: PipeWriter,
    typed: Vec<u8>,
}

/// What the rank reads from, and the relay that feeds it if one is needed.
pub fn open() -> io::Result<(OwnedFd, Option<Relay>)> {
    let terminal = io::stdin();
    if tcgetpgrp(&terminal).is_err() {
        return Ok((terminal.as_fd().try_clone_to_owned()?, None));
    }
    let (reader, rank) = io::pipe()?;
    Ok((reader.into(), Some(Relay { terminal, rank, typed: Vec::new() })))
}

impl Relay {
    fn in_background(&self) -> bool {
        tcgetpgrp(&self.terminal).is_ok_and(|group| group != rustix::process::getpgrp())
    }

    pub fn interest(&self) -> Option<PollFd<'_>> {
        if self.typed.is_empty() {
            (!self.in_background()).then(|| PollFd::new(&self.terminal, PollFlags::IN))
        } else {
            Some(PollFd::new(&self.rank, PollFlags::OUT))
        }
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.in_background().then(|| Instant::now() + BACKGROUND_CHECK)
    }

    /// Takes the step that [`Relay::interest`] waited for. False when either side has closed.
    pub fn advance(&mut self) -> bool {
        if !self.typed.is_empty() {
            return self.rank.write_all(&std::mem::take(&mut self.typed)).is_ok();
        }
        if self.in_background() {
            return true;
        }
        let mut chunk = [0; PIPE_BUF];
        let count = rustix::io::read(&self.terminal, &mut chunk).unwrap_or(0);
        self.typed.extend_from_slice(&chunk[..count]);
        count > 0
    }
}
