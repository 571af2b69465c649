//! Starting and ending the world model, and what a program can ask about its surroundings.

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};
use std::sync::{Once, OnceLock};

use muster_base::{Result, ensure, error, hardware};
use muster_engine::runtime::{self, Runtime};

use crate::abi::{Family, family};
use crate::constants::*;
use crate::handle::Handle;
use crate::info::{self, Hints, InfoObject};
use crate::objects::{CommData, CommObject};
use crate::{attribute, errors};

static CALLED_INIT: AtomicBool = AtomicBool::new(false);
static WORLD: OnceLock<World> = OnceLock::new();
static STAGE: AtomicU8 = AtomicU8::new(Stage::Running as u8);

enum Stage {
    Running,
    Finalizing,
    Finalized,
}

struct World {
    thread_level: i32,
    main_thread: libc::pthread_t,
}

fn this_thread() -> libc::pthread_t {
    // SAFETY: it has no preconditions.
    unsafe { libc::pthread_self() }
}

fn world() -> Result<&'static World> {
    WORLD.get().ok_or_else(|| error!(Other, "MPI_Init has not been called"))
}

/// Starts the engine, for the world model or a session.
pub fn start(thread_level: i32) -> Result<&'static Runtime> {
    static HOOK: Once = Once::new();
    // A panic leaves the engine in an unknown state, so it ends the job instead of unwinding into C.
    HOOK.call_once(|| {
        std::panic::set_hook(Box::new(|panic| {
            errors::abort(native::MPI_ERR_INTERN.get(), &format!("met a fault in Muster; please report it: {panic}"))
        }));
    });
    muster_engine::watch::set_binding(crate::whereabouts::BINDING);
    runtime::start(thread_level == MPI_THREAD_MULTIPLE)
}

pub fn init(argc: *mut u8, argv: *mut u8) -> Result<()> {
    init_thread(argc, argv, MPI_THREAD_SINGLE).map(drop)
}

pub fn init_thread(_argc: *mut u8, _argv: *mut u8, thread_level: i32) -> Result<i32> {
    ensure!(!CALLED_INIT.swap(true, Acquire), Other, "MPI_Init or MPI_Init_thread has been called before");
    let runtime = start(thread_level)?;
    CommObject::predefine(MPI_COMM_WORLD, CommData::new(runtime.world()));
    CommObject::predefine(MPI_COMM_SELF, CommData::new(runtime.alone()));
    InfoObject::find(MPI_INFO_ENV).inspect(|info| *info.hints() = info::environment());
    WORLD.get_or_init(|| World { thread_level, main_thread: this_thread() });
    crate::dynamic::meet_parents(MPI_COMM_WORLD.object("comm")?)?;
    Ok(thread_level)
}

pub fn finalize() -> Result<()> {
    world()?;
    let begun = STAGE.compare_exchange(Stage::Running as u8, Stage::Finalizing as u8, Acquire, Acquire);
    ensure!(begun.is_ok(), Other, "MPI_Finalize has been called before");
    let comms: [&CommObject; 2] = [MPI_COMM_SELF.object("comm")?, MPI_COMM_WORLD.object("comm")?];
    // A forked child's exit handlers must not speak for the rank.
    if !runtime::get().is_forked() {
        let deleted = comms.iter().try_for_each(|comm| attribute::delete_all(&comm.common));
        deleted.inspect_err(|_| STAGE.store(Stage::Running as u8, Release))?;
        if let Err(error) = comms[1].comm.last_barrier() {
            // A handler that returns has been told, and the program may still end in good order.
            errors::raise("MPI_Finalize", MPI_COMM_WORLD, error);
        }
        runtime::finish();
    }
    comms.into_iter().for_each(CommObject::undefine);
    STAGE.store(Stage::Finalized as u8, Release);
    Ok(())
}

pub fn initialized() -> Result<bool> {
    Ok(WORLD.get().is_some())
}

pub fn finalized() -> Result<bool> {
    Ok(STAGE.load(Acquire) == Stage::Finalized as u8)
}

pub fn query_thread() -> Result<i32> {
    // Sessions always have the highest level.
    if WORLD.get().is_none() && runtime::try_get().is_some() {
        Ok(MPI_THREAD_MULTIPLE)
    } else {
        Ok(world()?.thread_level)
    }
}

pub fn is_thread_main() -> Result<bool> {
    Ok(world()?.main_thread == this_thread())
}

pub fn abort(_comm: Handle, code: i32) -> Result<()> {
    errors::abort(code, &format!("called MPI_Abort with code {code}"))
}

/// 4.0 under Open MPI: the large-count calls are there, but that ABI has no values for the constants of MPI 4.1.
pub fn get_version() -> Result<(i32, i32)> {
    Ok((native::MPI_VERSION.get(), native::MPI_SUBVERSION.get()))
}

pub fn get_library_version() -> Result<String> {
    let abi = match family() {
        Family::Standard => "libmpi_abi.so.1",
        Family::Mpich => "libmpi.so.12",
        Family::OpenMpi => "libmpi.so.40",
    };
    Ok(format!("Muster {} (MPI {MPI_VERSION}.{MPI_SUBVERSION}, {abi})", env!("CARGO_PKG_VERSION")))
}

/// Buffers must be in the host's memory.
pub fn supports_gpu_buffers() -> i32 {
    0
}

pub fn gpu_query_support(_kind: i32) -> Result<i32> {
    Ok(supports_gpu_buffers())
}

pub fn get_processor_name() -> Result<String> {
    Ok(hardware::host_name())
}

fn clock(query: unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> i32) -> i64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: both queries only store a time.
    unsafe { query(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec * 1_000_000_000 + time.tv_nsec
}

pub fn nanoseconds() -> i64 {
    clock(libc::clock_gettime)
}

pub fn wtime() -> f64 {
    nanoseconds() as f64 * 1e-9
}

pub fn wtick() -> f64 {
    clock(libc::clock_getres) as f64 * 1e-9
}

/// The standard gives the level a meaning only to profilers, which replace this call.
pub fn pcontrol(_level: i32) -> Result<()> {
    Ok(())
}

pub fn alloc_mem(size: usize, hints: Hints) -> Result<*mut u8> {
    const CACHE_LINE: usize = 64;
    let alignment = crate::rma::alignment(&hints).max(CACHE_LINE);
    if let Some(shared) = muster_engine::rma::memory::allocate(size, alignment)? {
        return Ok(shared);
    }
    let mut memory = std::ptr::null_mut();
    // SAFETY: the alignment is a power of two and a multiple of a pointer's size.
    let failure = unsafe { libc::posix_memalign(&mut memory, alignment, size) };
    ensure!(failure == 0, NoMem, "size is {size}, which is more memory than this process can get");
    Ok(memory.cast())
}

pub(crate) fn free_mem(base: *mut u8) -> Result<()> {
    // SAFETY: the program got it from `alloc_mem`.
    unsafe {
        if !muster_engine::rma::memory::free(base) {
            libc::free(base.cast());
        }
    }
    Ok(())
}
