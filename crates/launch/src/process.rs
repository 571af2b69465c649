//! Starts one process, in the manner of `vfork`: the child borrows our memory until `exec`, so no page table is copied.
//! `posix_spawn` would do the same, but can neither bind the child nor tie it to its lifeline before it runs.

use std::convert::Infallible;
use std::ffi::{CString, c_char, c_int, c_void};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::{io, ptr};

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};
use rustix::thread::CpuSet;

use crate::image::Image;
use crate::lifeline::Lifeline;
use crate::signals;

/// The child's stack, in 16-byte words, before the room that `execvpe` needs to copy the arguments of a script.
const STACK_WORDS: usize = 4096;

/// What a process is started with, besides its image.
pub struct Setting<'a> {
    pub variables: &'a [CString],
    /// Standard input, output and error.
    pub streams: [BorrowedFd<'a>; 3],
    pub mask: Option<&'a CpuSet>,
    pub descriptor_limit: Rlimit,
}

/// The leader of a process group of its own. Dropping it kills the group.
pub struct Process {
    pub pid: Pid,
    pub lifeline: Lifeline,
}

struct Child<'a> {
    image: &'a Image,
    setting: Setting<'a>,
    lifeline: &'a Lifeline,
    arguments: Vec<*const c_char>,
    environment: Vec<*const c_char>,
    failure: Option<io::Error>,
}

impl Process {
    pub fn start(image: &Image, setting: Setting<'_>) -> io::Result<Self> {
        let lifeline = Lifeline::new()?;
        let arguments = pointers(&image.arguments);
        let environment = pointers(image.environment.iter().chain(setting.variables));
        let mut stack = Vec::<u128>::with_capacity(STACK_WORDS + arguments.len());
        let stack_top = stack.spare_capacity_mut().as_mut_ptr_range().end.cast();
        let mut child = Child { image, setting, lifeline: &lifeline, arguments, environment, failure: None };
        let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
        // SAFETY: this, our only thread, is suspended until the child has called exec or exited, so the child has
        // `child` and `stack` to itself. We handle no signal that could run on its stack.
        let pid = unsafe { libc::clone(child_main, stack_top, flags, (&raw mut child).cast()) };
        let pid = Pid::from_raw(pid.max(0)).ok_or_else(io::Error::last_os_error)?;
        if let Some(failure) = child.failure {
            rustix::process::waitpid(Some(pid), WaitOptions::empty())?;
            return Err(failure);
        }
        Ok(Self { pid, lifeline })
    }

    pub fn signal(&self, signal: Signal) {
        let _ = rustix::process::kill_process_group(self.pid, signal);
    }
}

fn pointers<'a>(texts: impl IntoIterator<Item = &'a CString>) -> Vec<*const c_char> {
    texts.into_iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect()
}

extern "C" fn child_main(child: *mut c_void) -> c_int {
    // SAFETY: `Process::start` passes its `Child` and does not touch it while we run.
    let child = unsafe { &mut *child.cast::<Child<'_>>() };
    child.failure = child.execute().err();
    127
}

impl Child<'_> {
    /// Makes only system calls: the heap is the parent's.
    fn execute(&self) -> io::Result<Infallible> {
        rustix::process::setpgid(None, None)?;
        self.lifeline.tie_to_group(rustix::process::getpid())?;
        for (stream, number) in self.setting.streams.iter().zip(0..) {
            // SAFETY: the child has its own table of descriptors, in which nothing owns the first three.
            if unsafe { libc::dup2(stream.as_raw_fd(), number) } < 0 {
                return Err(io::Error::last_os_error());
            }
        }
        if let Some(directory) = &self.image.directory {
            rustix::process::chdir(directory.as_c_str())?;
        }
        if let Some(mask) = self.setting.mask {
            rustix::thread::sched_setaffinity(None, mask)?;
        }
        rustix::process::setrlimit(Resource::Nofile, self.setting.descriptor_limit)?;
        signals::restore();
        // SAFETY: the file is a C string, and both lists are C strings ended by null.
        unsafe { libc::execvpe(self.image.file.as_ptr(), self.arguments.as_ptr(), self.environment.as_ptr()) };
        Err(io::Error::last_os_error())
    }
}
