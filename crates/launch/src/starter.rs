//! Starts the ranks of a world.

use std::fs::File;
use std::io;
use std::os::fd::{AsFd, BorrowedFd};
use std::path::PathBuf;

use muster_base::hardware;
use muster_bootstrap::wire::{Line, Program, Ticket};
use rustix::process::{Resource, Rlimit};

use crate::event::{Event, Who};
use crate::image::{self, Image};
use crate::output::Output;
use crate::process::{Process, Setting};
use crate::world::{Member, World};
use crate::{Plan, binding};

/// Far above any host's number of hardware threads, so that a slip of the finger does not bring the host down.
const MOST_RANKS: u64 = 8192;
/// Two for output, two for the lifeline and one for the line.
const DESCRIPTORS_A_RANK: u64 = 5;
const OWN_DESCRIPTORS: u64 = 16;

pub struct Starter {
    launcher: u64,
    libraries: PathBuf,
    cores: u32,
    universe_size: u32,
    /// As the user set it, which is how ranks get it. Ours is raised.
    descriptor_limit: Rlimit,
    worlds: u32,
    slots: u32,
}

impl Starter {
    pub fn new(launcher: u64, plan: &Plan) -> io::Result<Self> {
        let descriptor_limit = rustix::process::getrlimit(Resource::Nofile);
        rustix::process::setrlimit(Resource::Nofile, Rlimit { current: descriptor_limit.maximum, ..descriptor_limit })?;
        let cores = hardware::usable_cores();
        let universe_size = plan.universe_size.unwrap_or(cores);
        let libraries = plan.library_directory.clone();
        Ok(Self { launcher, libraries, cores, universe_size, descriptor_limit, worlds: 0, slots: 0 })
    }

    /// Starts every rank or, by dropping their lifelines, none. `running` ranks are already on the host; `input` is a
    /// rank and what it reads.
    pub fn start(
        &mut self,
        programs: &[Program],
        running: u32,
        input: Option<(u32, BorrowedFd<'_>)>,
        output: &mut Output,
    ) -> Result<World, Event> {
        let size = ranks(programs);
        self.check_room(size + u64::from(running)).map_err(Event::broken(format_args!("start {size} ranks")))?;
        let size = size as u32;
        let universe_size = self.universe_size.max(running + size);
        let images = programs.iter().map(|program| Image::new(program, &self.libraries, size, universe_size));
        let images = images.collect::<Result<Vec<_>, _>>()?;
        // Later worlds would get the cores that the first one has, so they stay unbound.
        let masks = if running == 0 { binding::masks(size as usize) } else { Ok(Vec::new()) };
        let masks = masks.map_err(Event::broken("read the affinity mask"))?;
        let nothing = File::open("/dev/null").map_err(Event::broken("open /dev/null"))?;

        let (number, first_slot) = (self.worlds, self.slots);
        (self.worlds, self.slots) = (number + 1, first_slot + size);
        let apps =
            programs.iter().enumerate().flat_map(|(app, program)| std::iter::repeat_n(app, program.count as usize));
        let start = |(app, rank): (usize, u32)| {
            let variables = image::own_variables(rank, Ticket { launcher: self.launcher, slot: first_slot + rank });
            let started = variables.and_then(|variables| {
                let [out, err] = output.open(number, rank)?;
                let input = input.filter(|&(reader, _)| reader == rank).map_or(nothing.as_fd(), |(_, input)| input);
                let (streams, mask) = ([input, out.as_fd(), err.as_fd()], masks.get(rank as usize));
                let setting = Setting { variables: &variables, streams, mask, descriptor_limit: self.descriptor_limit };
                Process::start(&images[app], setting)
            });
            let process = started.map_err(|cause| Event::CannotRun(programs[app].command.clone(), cause))?;
            Ok(Member::new(Who { world: number, rank, pid: process.pid }, app as u32, Some(process)))
        };
        let members = apps.zip(0..).map(start).collect::<Result<_, Event>>()?;
        Ok(World::new(first_slot, universe_size, running + size > self.cores, members))
    }

    /// The world of the singleton that started this launcher.
    pub fn adopt(&mut self) -> io::Result<World> {
        let line = Line::new(io::stdin().as_fd().try_clone_to_owned()?.into())?;
        (self.worlds, self.slots) = (1, 1);
        Ok(World::new(0, self.universe_size, false, vec![Member::adopted(line)]))
    }

    fn check_room(&self, ranks: u64) -> io::Result<()> {
        let needed = OWN_DESCRIPTORS + DESCRIPTORS_A_RANK * ranks;
        match self.descriptor_limit.maximum {
            _ if ranks > MOST_RANKS => Err(io::Error::other(format!("one host runs at most {MOST_RANKS}"))),
            Some(limit) if limit < needed => {
                Err(io::Error::other(format!("that takes {needed} open files, but `ulimit -Hn` allows {limit}")))
            }
            _ => Ok(()),
        }
    }
}

fn ranks(programs: &[Program]) -> u64 {
    programs.iter().map(|program| u64::from(program.count)).sum()
}
