//! The launcher's one loop, and its policy: the first event ends the job.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixListener;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::time::{Duration, Instant};

use muster_base::param::launch::SIGNAL_GRACE;
use muster_bootstrap::wire::{self, FromRank, Line, Program, ToRank};
use rustix::event::{PollFd, PollFlags, Timespec};
use rustix::process::{Signal, WaitOptions};

use crate::Plan;
use crate::event::Event;
use crate::input::{self, Relay};
use crate::inquiry::Inquiry;
use crate::output::{self, Output};
use crate::signals::{self, Signals};
use crate::starter::Starter;
use crate::world::{Member, Parent, World};

/// From SIGTERM to SIGKILL, for the other ranks of a job that has failed.
const FAILURE_GRACE: Duration = Duration::from_millis(300);
/// How long the output of a rank's helpers, such as `tee`, is awaited after the last rank has ended.
const LINGER: Duration = Duration::from_millis(100);

/// Runs the job, reports on standard error what went wrong, and returns the exit status.
pub fn run(plan: &Plan) -> u8 {
    for warning in &plan.warnings {
        let _ = writeln!(io::stderr(), "muster: {warning}");
    }
    match Supervisor::start(plan) {
        Ok(supervisor) => supervisor.run(),
        Err(event) => {
            let _ = writeln!(io::stderr(), "muster: {event}");
            event.exit_status()
        }
    }
}

#[derive(Clone, Copy)]
enum Token {
    Listener,
    Signals,
    Input,
    Output(output::Token),
    Caller,
    Slot(u32),
    Witness(u32),
}

struct Supervisor {
    listener: UnixListener,
    signals: Signals,
    starter: Starter,
    output: Output,
    input: Option<Relay>,
    /// Connections that have yet to say which rank they are.
    callers: Vec<Line>,
    worlds: Vec<World>,
    inquiry: Inquiry,
    time_limit: Option<(Duration, Instant)>,
    warned: HashSet<String>,
    /// The first thing that went wrong.
    event: Option<Event>,
    ending: bool,
    kill_at: Option<Instant>,
    leave_at: Option<Instant>,
}

impl Supervisor {
    fn start(plan: &Plan) -> Result<Self, Event> {
        let id = muster_bootstrap::random();
        let prepare = || {
            let listener = wire::listen(id)?;
            listener.set_nonblocking(true)?;
            let input = plan.input_rank.map(|_| input::open()).transpose()?;
            Ok((listener, Signals::catch()?, Starter::new(id, plan)?, input.unzip()))
        };
        let (listener, signals, mut starter, (reader, input)) =
            prepare().map_err(Event::broken("start the launcher"))?;
        let mut output = Output::new(plan.tag_output);
        let reader = plan.input_rank.zip(reader.as_ref().map(AsFd::as_fd));
        let world = match &plan.programs[..] {
            [] => starter.adopt().map_err(Event::broken("reach the singleton"))?,
            programs => starter.start(programs, 0, reader, &mut output)?,
        };
        Ok(Self {
            listener,
            signals,
            starter,
            output,
            input: input.flatten(),
            callers: Vec::new(),
            worlds: vec![world],
            inquiry: Inquiry::default(),
            time_limit: plan.timeout.and_then(|limit| Some((limit, Instant::now().checked_add(limit)?))),
            warned: HashSet::from_iter(plan.warnings.iter().cloned()),
            event: None,
            ending: false,
            kill_at: None,
            leave_at: None,
        })
    }

    fn run(mut self) -> u8 {
        while !self.has_finished() {
            let ready = match self.wait() {
                Ok(ready) => ready,
                Err(cause) => {
                    self.fail(Event::broken("wait for the ranks")(cause));
                    break;
                }
            };
            ready.into_iter().for_each(|token| self.serve(token));
            self.review(Instant::now());
        }
        self.finish()
    }

    fn members(&self) -> impl Iterator<Item = (u32, &Member)> {
        self.worlds.iter().flat_map(|world| (world.first_slot..).zip(&world.members))
    }

    fn member(&mut self, slot: u32) -> Option<&mut Member> {
        self.worlds.iter_mut().find_map(|world| world.member(slot))
    }

    fn wait(&self) -> io::Result<Vec<Token>> {
        let readable = |descriptor| PollFd::from_borrowed_fd(descriptor, PollFlags::IN);
        let lines = self.members().filter_map(|(slot, member)| Some((Token::Slot(slot), member.line()?.as_fd())));
        let callers = self.callers.iter().map(|line| (Token::Caller, line.as_fd()));
        let listener = (!self.ending).then(|| (Token::Listener, self.listener.as_fd()));
        let (tokens, mut interests): (Vec<_>, Vec<_>) = (lines.chain(callers).chain(listener))
            .chain(self.inquiry.lines().map(|(slot, line)| (Token::Witness(slot), line)))
            .chain([(Token::Signals, self.signals.as_fd())])
            .map(|(token, descriptor)| (token, readable(descriptor)))
            .chain(self.input.iter().filter_map(Relay::interest).map(|interest| (Token::Input, interest)))
            .chain(self.output.interests().map(|(token, interest)| (Token::Output(token), interest)))
            .unzip();
        let patience = self.deadline().map(|deadline| deadline.saturating_duration_since(Instant::now()));
        let patience = patience.and_then(|patience| Timespec::try_from(patience).ok());
        rustix::io::retry_on_intr(|| rustix::event::poll(&mut interests, patience.as_ref()))?;
        let ready = tokens.into_iter().zip(interests).filter(|(_, interest)| !interest.revents().is_empty());
        Ok(ready.map(|(token, _)| token).collect())
    }

    fn deadline(&self) -> Option<Instant> {
        let members = self.members().map(|(_, member)| member.deadline());
        let while_running =
            members.chain([self.time_limit.map(|(_, end)| end), self.inquiry.deadline()]).filter(|_| !self.ending);
        let streams = [self.output.deadline(), self.input.as_ref().and_then(Relay::deadline)];
        while_running.chain(streams).chain([self.kill_at, self.leave_at]).flatten().min()
    }

    fn serve(&mut self, token: Token) {
        match token {
            Token::Listener => self.accept(),
            Token::Caller => std::mem::take(&mut self.callers).into_iter().for_each(|line| self.greet(line)),
            Token::Slot(slot) => self.hear(slot),
            Token::Witness(slot) => self.inquiry.hear(slot),
            Token::Signals => {
                while let Some(signal) = self.signals.take() {
                    self.on_signal(signal);
                }
            }
            Token::Input => drop(self.input.take_if(|relay| !relay.advance())),
            Token::Output(token) => self.output.ready(token),
        }
    }

    fn accept(&mut self) {
        loop {
            match self.listener.accept() {
                // Another user's connection is dropped here.
                Ok((socket, _)) => Line::new(socket).into_iter().for_each(|line| self.greet(line)),
                Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return,
                Err(cause) => return self.fail(Event::broken("accept a rank's connection")(cause)),
            }
        }
    }

    fn greet(&mut self, mut line: Line) {
        let refusal = match line.try_receive() {
            Ok(FromRank::Join { slot }) => return self.admit(slot, line),
            Ok(FromRank::Watch { slot }) => return self.inquiry.add_witness(slot, line),
            Ok(FromRank::Status) => return self.inquiry.add_user(line),
            Err(cause) if cause.kind() == io::ErrorKind::WouldBlock => return self.callers.push(line),
            Ok(_) => "a process must join before anything else".to_owned(),
            Err(cause) => cause.to_string(),
        };
        let _ = line.send(&ToRank::Refused(refusal), None);
    }

    fn admit(&mut self, slot: u32, line: Line) {
        self.hear(slot);
        let Some(world) = self.worlds.iter_mut().find(|world| world.has_slot(slot)) else {
            // The rank has ended, so this is a child that outlived it.
            let _ = line.send(&ToRank::Taken, None);
            return;
        };
        if let Err(cause) = world.admit(slot, line) {
            self.fail(Event::broken("let a rank join")(cause));
        }
    }

    fn hear(&mut self, slot: u32) {
        while let Some(member) = self.member(slot)
            && let Some(request) = member.next_request()
        {
            match request {
                FromRank::Abort { code, reason } => {
                    let event = Event::Aborted(member.who.clone(), code, reason);
                    member.aborted();
                    self.fail(event);
                }
                FromRank::Warning(text) if self.warned.insert(text.clone()) => self.output.say(&text),
                FromRank::Exchange(offer) => {
                    if let Some(world) = self.worlds.iter_mut().find(|world| world.has_slot(slot)) {
                        world.exchange(slot, offer);
                    }
                }
                FromRank::Spawn { programs, parent_port } if !self.ending => {
                    self.spawn(&programs, Parent { slot, port: parent_port });
                }
                _ => {}
            }
        }
    }

    fn spawn(&mut self, programs: &[Program], parent: Parent) {
        let running = self.members().filter(|(_, member)| !member.has_ended()).count() as u32;
        match self.starter.start(programs, running, None, &mut self.output) {
            Ok(world) => self.worlds.push_mut(world).parent = Some(parent),
            Err(event) => self.tell(parent.slot, &ToRank::Refused(event.to_string())),
        }
    }

    fn tell(&mut self, slot: u32, message: &ToRank) {
        self.member(slot).inspect(|member| member.tell(message));
    }

    /// Until all its ranks have joined, a spawned world's trouble is only an error for the rank that asked for it.
    fn answer_parents(&mut self, now: Instant) {
        let mut answers = Vec::new();
        self.worlds.retain_mut(|world| {
            let unborn = world.parent.is_some() && !world.all_have_joined();
            let trouble = unborn.then(|| world.trouble(now)).flatten();
            if let Some(parent) = world.parent.take_if(|_| !unborn || trouble.is_some()) {
                answers.push((
                    parent.slot,
                    trouble.as_ref().map_or(ToRank::Spawned, |it| ToRank::Refused(it.to_string())),
                ));
            }
            trouble.is_none()
        });
        answers.into_iter().for_each(|(slot, answer)| self.tell(slot, &answer));
    }

    fn on_signal(&mut self, signal: Signal) {
        if signal == Signal::CHILD {
            self.reap();
        } else if !signals::ENDING.contains(&signal) {
            self.signal_all(signal);
            if signal == Signal::TSTP {
                let _ = rustix::process::kill_process(rustix::process::getpid(), Signal::STOP);
            }
        } else if !self.ending {
            self.end(Event::Interrupted(signal), signal, SIGNAL_GRACE.get());
        } else if signal == Signal::INT {
            // Only a second Ctrl-C is impatience: `timeout` and batch systems send SIGTERM twice.
            self.signal_all(Signal::KILL);
        }
    }

    fn reap(&mut self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            let Some((slot, _)) = self.members().find(|(_, member)| member.is_process(pid)) else { continue };
            self.hear(slot);
            let status = ExitStatus::from_raw(status.as_raw());
            if let Some(failure) = self.member(slot).and_then(|member| member.exited(status)) {
                // The others may still be writing their results, so this sets the status but ends nobody.
                self.event.get_or_insert(failure);
            }
        }
    }

    /// Acts on the state that serving left, and on the time.
    fn review(&mut self, now: Instant) {
        if let Err(cause) = self.output.advance(now) {
            self.fail(Event::broken("write the job's output")(cause));
        }
        self.answer_parents(now);
        if let Some(event) = self.worlds.iter().find_map(|world| world.trouble(now)) {
            self.fail(event);
        }
        if !self.ending
            && let Some(account) = self.inquiry.review(&self.worlds, now)
        {
            self.fail(Event::Deadlock(account));
        }
        if self.kill_at.take_if(|at| *at <= now).is_some() {
            self.signal_all(Signal::KILL);
        }
        for world in self.worlds.extract_if(.., |world| world.has_ended()).filter(|_| !self.ending) {
            world.members.iter().for_each(Member::release);
        }
        if self.worlds.is_empty() {
            self.leave_at.get_or_insert(now + LINGER);
        } else if let Some((limit, _)) = self.time_limit.filter(|&(_, end)| end <= now) {
            self.fail(Event::TimedOut(limit));
        }
    }

    fn fail(&mut self, event: Event) {
        if !self.ending {
            self.end(event, Signal::TERM, FAILURE_GRACE);
        }
    }

    fn end(&mut self, event: Event, signal: Signal, grace: Duration) {
        self.event.get_or_insert(event);
        self.ending = true;
        self.kill_at = Instant::now().checked_add(grace);
        self.signal_all(signal);
    }

    fn signal_all(&self, signal: Signal) {
        self.members().for_each(|(_, member)| member.signal(signal));
    }

    fn has_finished(&self) -> bool {
        self.leave_at.is_some_and(|at| self.output.has_ended() || at <= Instant::now())
    }

    fn finish(mut self) -> u8 {
        self.worlds.clear();
        // A reader that is stuck must not make us deaf to Ctrl-C.
        signals::unblock();
        if let Err(cause) = self.output.finish() {
            self.event.get_or_insert(Event::broken("write the job's output")(cause));
        }
        let Some(event) = self.event else { return 0 };
        // `mpiexec ... | head` ends as quietly as any other pipeline.
        if !(self.output.lost_reader() && event.exit_status() == 128 + libc::SIGPIPE as u8) {
            self.output.say(&event);
            let _ = self.output.finish();
        }
        event.exit_status()
    }
}
