//! Carries the ranks' output to ours, a whole line at a time and in bounded memory.

mod sink;
mod source;

use std::os::fd::OwnedFd;
use std::time::Instant;
use std::{fmt, io};

use rustix::event::PollFd;

use self::sink::Sink;
use self::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stream {
    Out,
    Err,
}

/// What [`Output::interests`] waits for.
#[derive(Clone, Copy)]
pub enum Token {
    Sink,
    Source(usize),
}

pub struct Output {
    sink: Sink,
    sources: Vec<Source>,
    tagged: bool,
    chunk: Vec<u8>,
}

impl Output {
    pub fn new(tagged: bool) -> Self {
        Self { sink: Sink::new(), sources: Vec::new(), tagged, chunk: Vec::with_capacity(64 << 10) }
    }

    /// Makes the standard output and error of one rank.
    pub fn open(&mut self, world: u32, rank: u32) -> io::Result<[OwnedFd; 2]> {
        let mut open = |stream, name| {
            let tag = if self.tagged { format!("[{},{rank}]<{name}>: ", world + 1) } else { String::new() };
            let (source, ranks_end) = Source::new(stream, tag, stream == Stream::Out && self.sink.is_terminal())?;
            self.sources.push(source);
            io::Result::Ok(ranks_end)
        };
        Ok([open(Stream::Out, "stdout")?, open(Stream::Err, "stderr")?])
    }

    /// While our reader is behind, the ranks' pipes are left to fill.
    pub fn interests(&self) -> impl Iterator<Item = (Token, PollFd<'_>)> {
        let sources = self.sources.iter().enumerate().filter(|_| self.sink.has_room());
        let sources = sources.map(|(index, source)| (Token::Source(index), source.interest()));
        sources.chain(self.sink.interest().map(|interest| (Token::Sink, interest)))
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.sources.iter().filter(|_| self.sink.has_room()).filter_map(Source::deadline).min()
    }

    pub fn ready(&mut self, token: Token) {
        if let Token::Source(index) = token {
            self.sources[index].read(&mut self.chunk, &mut self.sink);
        }
    }

    /// Writes what can be written without waiting. Tokens are void afterwards.
    pub fn advance(&mut self, now: Instant) -> io::Result<()> {
        for source in &mut self.sources {
            if self.sink.has_room() && source.deadline().is_some_and(|deadline| deadline <= now) {
                source.show_unfinished(&mut self.chunk, &mut self.sink);
            }
        }
        let written = self.sink.write(false);
        // Closing the pipe passes the loss of our reader on to the rank, as SIGPIPE.
        self.sources.retain(|source| !source.has_ended() && !self.sink.is_closed(source.stream()));
        written
    }

    /// Whether every process that could write has closed its end.
    pub fn has_ended(&self) -> bool {
        self.sources.is_empty()
    }

    pub fn lost_reader(&self) -> bool {
        self.sink.is_closed(Stream::Out)
    }

    /// Passes on all that has been written so far, however long our reader takes.
    pub fn finish(&mut self) -> io::Result<()> {
        let mut written = Ok(());
        for source in self.sources.drain(..) {
            source.drain(&mut self.chunk, &mut self.sink);
            written = written.and(self.sink.write(true));
        }
        if self.tagged {
            self.sink.end_line(Stream::Out);
            self.sink.end_line(Stream::Err);
        }
        written.and(self.sink.write(true))
    }

    /// Queues a line of our own for standard error.
    pub fn say(&mut self, message: impl fmt::Display) {
        self.sink.end_line(Stream::Err);
        self.sink.push(Stream::Err, "", format!("muster: {message}\n").as_bytes());
    }
}
