//! Blocks of memory that any rank of the host can map, cut from the shared file behind the transport's own areas.
//!
//! The file is sparse, so its offsets are plentiful and only reserved pages cost memory. A block is named by its
//! offset. One rank claims it, and its pages go back to the kernel when that rank drops the claim.

use std::os::fd::BorrowedFd;
use std::path::Path;
use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use muster_base::{Result, ensure, error, memory};
use rustix::fs::{FallocateFlags, fallocate};
use rustix::io::retry_on_intr;
use rustix::mm::{MapFlags, ProtFlags, mmap, mmap_anonymous, munmap};
use rustix::param::page_size;
use rustix::process::{Pid, Resource, getpid, getrlimit};

use super::Segment;

/// Pages are reserved this many bytes at a time, since a signal undoes a whole step and other ranks reserve too.
const STEP: usize = 32 << 20;
/// For less than this, asking how much memory is left would take longer than reserving it.
const WORTH_ASKING: usize = 1 << 20;
/// More than any address space, and little enough that offsets cannot overflow.
const LARGEST: usize = 1 << 52;

/// The heap's first bytes.
#[repr(C)]
struct Header {
    identity: AtomicU64,
    claimed: AtomicU64,
}

pub struct Heap {
    file: BorrowedFd<'static>,
    header: Mapping,
    first: u64,
    /// Offsets that this process has claimed before, by the logarithm of their length.
    spare: Mutex<[Vec<u64>; usize::BITS as usize]>,
    process: Pid,
}

/// A block's place in the file. It holds zeroes at first.
pub struct Claim {
    heap: &'static Heap,
    offset: u64,
    room: usize,
}

/// Part of the file, in this process's address space.
pub struct Mapping {
    base: *mut u8,
    area: *mut [u8],
}

// SAFETY: a mapping is an address range; whoever reads or writes it answers for that.
unsafe impl Send for Mapping {}
// SAFETY: as above.
unsafe impl Sync for Mapping {}

fn check_memory(len: usize) -> Result<()> {
    if len >= WORTH_ASKING {
        let left = memory::available(Path::new("/"));
        ensure!(
            len as u64 <= left && len <= LARGEST,
            NoMem,
            "{} MiB of shared memory are needed, but the host and this job's limit leave {} MiB",
            len >> 20,
            left >> 20
        );
    }
    Ok(())
}

fn reserve(file: BorrowedFd, offset: u64, len: usize) -> Result<()> {
    // Passing the limit would raise a signal.
    let fits = len == 0 || getrlimit(Resource::Fsize).current.is_none_or(|limit| offset + len as u64 <= limit);
    ensure!(fits, NoMem, "{len} more bytes of shared memory would pass the limit on file sizes; raise `ulimit -f`");
    for done in (0..len).step_by(STEP) {
        if done > 0 {
            check_memory(len - done)?;
        }
        retry_on_intr(|| fallocate(file, FallocateFlags::empty(), offset + done as u64, STEP.min(len - done) as u64))
            .map_err(|cause| error!(NoMem, "cannot reserve {len} bytes of shared memory: {cause}"))?;
    }
    Ok(())
}

fn map(file: BorrowedFd, offset: u64, len: usize, alignment: usize) -> Result<Mapping> {
    let failed = |cause| error!(NoMem, "cannot map {len} bytes of shared memory: {cause}; check `ulimit -v`");
    let skipped = offset as usize % page_size();
    let (offset, len, access) = (offset - skipped as u64, len + skipped, ProtFlags::READ | ProtFlags::WRITE);
    let mapping = |start: *mut u8, len, base| Mapping { base, area: std::ptr::slice_from_raw_parts_mut(start, len) };
    // SAFETY: each mapping is at an address of the kernel's choice, or inside one that was just made so.
    unsafe {
        if alignment <= page_size() {
            let start = mmap(null_mut(), len, access, MapFlags::SHARED, file, offset).map_err(failed)?.cast();
            return Ok(mapping(start, len, start.add(skipped)));
        }
        let room = len.saturating_add(alignment);
        let start = mmap_anonymous(null_mut(), room, ProtFlags::empty(), MapFlags::PRIVATE).map_err(failed)?;
        let aligned = start.map_addr(|start| start.next_multiple_of(alignment));
        let mapping = mapping(start.cast(), room, aligned.add(skipped).cast());
        mmap(aligned, len, access, MapFlags::SHARED | MapFlags::FIXED, file, offset).map_err(failed)?;
        Ok(mapping)
    }
}

impl Heap {
    /// `file` is the one that `segment` maps. The first rank's `random` number becomes the heap's identity.
    pub fn open(file: BorrowedFd<'static>, segment: &Segment, random: u64) -> Result<Self> {
        let start = segment.end().next_multiple_of(page_size()) as u64;
        reserve(file, start, size_of::<Header>())?;
        let heap = Self {
            file,
            header: map(file, start, size_of::<Header>(), 1)?,
            first: start + page_size() as u64,
            spare: Mutex::new([const { Vec::new() }; _]),
            process: getpid(),
        };
        _ = heap.header().identity.compare_exchange(0, random | 1, Relaxed, Relaxed);
        Ok(heap)
    }

    fn header(&self) -> &Header {
        // SAFETY: aligned atomics on a reserved page.
        unsafe { &*self.header.base.cast() }
    }

    /// Equal in just those processes that can map each other's blocks. Never 0.
    pub fn identity(&self) -> u64 {
        self.header().identity.load(Relaxed)
    }

    /// Finds a place, on a page, for `len` bytes. Each of them must be reserved, by any rank, before it is touched.
    pub fn claim(&'static self, len: usize) -> Result<Claim> {
        check_memory(len)?;
        let room = len.next_power_of_two().max(page_size());
        let spare = self.spare.lock().unwrap()[room.ilog2() as usize].pop();
        let offset = spare.unwrap_or_else(|| self.first + self.header().claimed.fetch_add(room as u64, Relaxed));
        Ok(Claim { heap: self, offset, room })
    }

    /// Takes the pages, near the caller's core, so that touching them cannot fail.
    pub fn reserve(&self, offset: u64, len: usize) -> Result<()> {
        reserve(self.file, offset, len)
    }

    /// The page that holds `offset` is mapped at a multiple of `alignment`, a power of two. `len` is not 0.
    pub fn map(&self, offset: u64, len: usize, alignment: usize) -> Result<Mapping> {
        map(self.file, offset, len, alignment)
    }
}

impl Claim {
    pub fn offset(&self) -> u64 {
        self.offset
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let Self { heap, offset, room } = *self;
        let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
        // A forked child must not take the pages from its parent.
        if getpid() == heap.process && retry_on_intr(|| fallocate(heap.file, hole, offset, room as u64)).is_ok() {
            heap.spare.lock().unwrap()[room.ilog2() as usize].push(offset);
        }
    }
}

impl Mapping {
    #[inline(always)]
    pub fn base(&self) -> *mut u8 {
        self.base
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the area is this mapping's alone. Unmapping a whole area cannot fail.
        _ = unsafe { munmap(self.area.cast(), self.area.len()) };
    }
}
