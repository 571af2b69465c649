//! Our standard output and error. One queue serves both, because they are often the same pipe.

use std::collections::VecDeque;
use std::io::{self, IsTerminal};
use std::os::fd::BorrowedFd;

use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::fs::FileType;
use rustix::io::Errno;
use rustix::pipe::PIPE_BUF;

use super::Stream;

const ROOM: usize = 256 << 10;

struct Target {
    descriptor: BorrowedFd<'static>,
    /// The most that one write can take without blocking, once `poll` has allowed it. The descriptor cannot be made
    /// nonblocking, for other processes share it.
    largest_write: usize,
    /// The tag of the line that has been begun but not ended.
    open_line: Option<String>,
    closed: bool,
}

pub struct Sink {
    targets: [Target; 2],
    queue: VecDeque<(Stream, VecDeque<u8>)>,
    queued: usize,
    terminal: bool,
}

impl Sink {
    pub fn new() -> Self {
        let targets = [rustix::stdio::stdout(), rustix::stdio::stderr()].map(|descriptor| {
            let is_file = rustix::fs::fstat(descriptor).is_ok_and(|it| FileType::from_raw_mode(it.st_mode).is_file());
            let largest_write = if is_file { usize::MAX } else { PIPE_BUF };
            Target { descriptor, largest_write, open_line: None, closed: false }
        });
        Self { targets, queue: VecDeque::new(), queued: 0, terminal: io::stdout().is_terminal() }
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }

    pub fn has_room(&self) -> bool {
        self.queued < ROOM
    }

    pub fn is_closed(&self, stream: Stream) -> bool {
        self.targets[stream as usize].closed
    }

    /// Queues bytes, with `tag` before each line. With an empty tag no byte is added.
    pub fn push(&mut self, stream: Stream, tag: &str, bytes: &[u8]) {
        for line in bytes.split_inclusive(|&byte| byte == b'\n') {
            if self.targets[stream as usize].open_line.as_deref() != Some(tag) {
                self.end_line(stream);
                self.append(stream, tag.as_bytes());
            }
            self.append(stream, line);
            self.targets[stream as usize].open_line = (!line.ends_with(b"\n")).then(|| tag.to_owned());
        }
    }

    pub fn end_line(&mut self, stream: Stream) {
        if self.targets[stream as usize].open_line.take().is_some() {
            self.append(stream, b"\n");
        }
    }

    fn append(&mut self, stream: Stream, bytes: &[u8]) {
        self.queued += bytes.len();
        match self.queue.back_mut() {
            Some((last, run)) if *last == stream => run.extend(bytes),
            _ => self.queue.push_back((stream, bytes.to_vec().into())),
        }
    }

    pub fn interest(&self) -> Option<PollFd<'static>> {
        let (stream, _) = self.queue.front()?;
        Some(PollFd::from_borrowed_fd(self.targets[*stream as usize].descriptor, PollFlags::OUT))
    }

    /// Writes all that is queued or, unless told to wait, as much as goes at once. A reader that has gone is no error.
    pub fn write(&mut self, wait: bool) -> io::Result<()> {
        let mut outcome = Ok(());
        while let Some(interest) = self.interest() {
            if rustix::event::poll(&mut [interest], (!wait).then_some(&Timespec::default())) == Ok(0) {
                break;
            }
            let Some((stream, run)) = self.queue.front_mut() else { break };
            let target = &mut self.targets[*stream as usize];
            let (bytes, _) = run.as_slices();
            let bytes = &bytes[..bytes.len().min(target.largest_write)];
            let written =
                match if target.closed { Err(Errno::PIPE) } else { rustix::io::write(target.descriptor, bytes) } {
                    Ok(count) => count,
                    Err(Errno::AGAIN | Errno::INTR) => 0,
                    Err(cause) => {
                        target.closed = true;
                        if cause != Errno::PIPE {
                            outcome = Err(cause.into());
                        }
                        run.len()
                    }
                };
            run.drain(..written);
            self.queued -= written;
            self.queue.pop_front_if(|(_, run)| run.is_empty());
        }
        outcome
    }
}
