//! One stream of one rank, cut at line ends.

use std::io;
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::buffer::spare_capacity;
use rustix::event::{PollFd, PollFlags};
use rustix::io::Errno;
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, OptionalActions};

use super::Stream;
use super::sink::Sink;

/// How long an unfinished line, such as a prompt or a progress bar, waits for its end.
const PATIENCE: Duration = Duration::from_millis(40);
const LONGEST_LINE: usize = 1 << 20;
/// Output that stops at a multiple of this was cut by a full stdio buffer, not flushed: the line's end is still to come.
const STDIO_BLOCK: u64 = 4096;
/// Reads that empty the largest pipe or terminal buffer. Bounded, since a process that left the job may write on.
const DRAINING_READS: usize = 32;

pub struct Source {
    descriptor: OwnedFd,
    stream: Stream,
    tag: String,
    unfinished: Vec<u8>,
    unfinished_since: Instant,
    total: u64,
    ended: bool,
}

impl Source {
    /// Also returns the end that the rank writes to. A terminal makes programs in any language write line by line.
    pub fn new(stream: Stream, tag: String, as_terminal: bool) -> io::Result<(Self, OwnedFd)> {
        let (descriptor, ranks_end) = match as_terminal.then(open_terminal) {
            Some(Ok(ends)) => ends,
            _ => rustix::pipe::pipe_with(rustix::pipe::PipeFlags::CLOEXEC)?,
        };
        rustix::io::ioctl_fionbio(&descriptor, true)?;
        let (unfinished, unfinished_since) = (Vec::new(), Instant::now());
        Ok((Self { descriptor, stream, tag, unfinished, unfinished_since, total: 0, ended: false }, ranks_end))
    }

    pub fn stream(&self) -> Stream {
        self.stream
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    pub fn interest(&self) -> PollFd<'_> {
        PollFd::new(&self.descriptor, PollFlags::IN)
    }

    pub fn deadline(&self) -> Option<Instant> {
        let flushed = !self.unfinished.is_empty() && !self.total.is_multiple_of(STDIO_BLOCK);
        flushed.then(|| self.unfinished_since + PATIENCE)
    }

    /// Reads once, and says whether anything came.
    pub fn read(&mut self, chunk: &mut Vec<u8>, sink: &mut Sink) -> bool {
        chunk.clear();
        match rustix::io::read(&self.descriptor, spare_capacity(chunk)) {
            Ok(1..) => self.accept(chunk, sink),
            Err(Errno::AGAIN | Errno::INTR) => {}
            // A terminal ends with EIO.
            Ok(0) | Err(_) => {
                self.ended = true;
                self.flush(sink);
            }
        }
        !chunk.is_empty()
    }

    /// Shows the unfinished line, unless more of it was only waiting for us.
    pub fn show_unfinished(&mut self, chunk: &mut Vec<u8>, sink: &mut Sink) {
        if !self.read(chunk, sink) {
            self.flush(sink);
        }
    }

    pub fn drain(mut self, chunk: &mut Vec<u8>, sink: &mut Sink) {
        (0..DRAINING_READS).all(|_| self.read(chunk, sink));
        self.flush(sink);
    }

    fn accept(&mut self, bytes: &[u8], sink: &mut Sink) {
        self.total += bytes.len() as u64;
        let (lines, rest) = bytes.split_at(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1));
        if !lines.is_empty() {
            self.flush(sink);
            sink.push(self.stream, &self.tag, lines);
        }
        if self.unfinished.is_empty() {
            self.unfinished_since = Instant::now();
        }
        self.unfinished.extend_from_slice(rest);
        if self.unfinished.len() > LONGEST_LINE {
            self.flush(sink);
        }
    }

    fn flush(&mut self, sink: &mut Sink) {
        sink.push(self.stream, &self.tag, &std::mem::take(&mut self.unfinished));
    }
}

/// A terminal of the size of ours that passes bytes unchanged. The system may have none left.
fn open_terminal() -> io::Result<(OwnedFd, OwnedFd)> {
    let flags = OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC;
    let ours = pty::openpt(flags)?;
    pty::unlockpt(&ours)?;
    let ranks_end = pty::ioctl_tiocgptpeer(&ours, flags)?;
    let mut modes = termios::tcgetattr(&ranks_end)?;
    modes.make_raw();
    termios::tcsetattr(&ranks_end, OptionalActions::Now, &modes)?;
    termios::tcsetwinsize(&ranks_end, termios::tcgetwinsize(io::stdout())?)?;
    Ok((ours, ranks_end))
}
