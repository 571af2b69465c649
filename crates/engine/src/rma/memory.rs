//! This process's blocks of the host's shared heap. A window that is created on one of them is reached directly.

use std::collections::{BTreeMap, VecDeque};
use std::os::fd::AsFd;
use std::sync::{Arc, Mutex, OnceLock};

use muster_base::Result;
use muster_base::param::rma::{RMA_DIRECT, RMA_SHARED_ALLOC};
use muster_transport::shm::{Claim, Heap, Mapping};
use rustix::param::page_size;

use crate::Peer;
use crate::runtime::{self, Runtime};

/// Each block is a mapping, and by default Linux gives a process 65,530.
const MOST_BLOCKS: usize = 4096;
const MOST_KEPT: usize = 8;
const LARGEST_KEPT: usize = 128 << 10;

/// By address.
static BLOCKS: Mutex<BTreeMap<usize, Entry>> = Mutex::new(BTreeMap::new());

struct Entry {
    offset: u64,
    len: usize,
    /// The block itself, if it is the program's to free.
    lent: Option<Block>,
}

/// A mapped part of the heap, which [`offset_of`] finds while it lives.
pub(super) struct Block {
    mapping: Mapping,
    offset: u64,
    len: usize,
    /// With it, dropping the block gives its pages back.
    claim: Option<Claim>,
}

pub(super) fn heap() -> Result<&'static Heap> {
    static HEAP: OnceLock<Heap> = OnceLock::new();
    if let Some(heap) = HEAP.get() {
        return Ok(heap);
    }
    let runtime = runtime::get();
    let heap = Heap::open(runtime.job().segment.as_fd(), runtime.segment(), muster_bootstrap::random())?;
    Ok(HEAP.get_or_init(|| heap))
}

impl Block {
    fn new(offset: u64, len: usize, alignment: usize, claim: Option<Claim>) -> Result<Self> {
        let mapping = heap()?.map(offset, len, alignment)?;
        BLOCKS.lock().unwrap().insert(mapping.base().addr(), Entry { offset, len, lent: None });
        Ok(Self { mapping, offset, len, claim })
    }

    /// A block of zeroes, of which the first `reserved` bytes may be touched.
    fn claim(len: usize, alignment: usize, reserved: usize) -> Result<Self> {
        let claim = heap()?.claim(len)?;
        heap()?.reserve(claim.offset(), reserved)?;
        Self::new(claim.offset(), len, alignment, Some(claim))
    }

    /// A window's block: at `offset` if another member has claimed it, and else a new one of zeroes whose first `board`
    /// bytes are reserved. A small bare board is kept for later windows, which then need no system call.
    pub fn for_window(offset: Option<u64>, len: usize, alignment: usize, board: usize) -> Result<Arc<Self>> {
        static KEPT: Mutex<VecDeque<Arc<Block>>> = Mutex::new(VecDeque::new());
        let make = || match offset {
            Some(offset) => Self::new(offset, len, alignment, None).map(Arc::new),
            None => Self::claim(len, alignment, board).map(Arc::new),
        };
        if len > board.min(LARGEST_KEPT) || alignment > page_size() {
            return make();
        }
        let mut kept = KEPT.lock().unwrap();
        let is_idle = |block: &mut Arc<Self>| Arc::get_mut(block).is_some_and(|block| block.claim.is_some());
        let fits = |block: &mut Arc<Self>| {
            block.len == len && if offset.is_some() { offset == Some(block.offset) } else { is_idle(block) }
        };
        let found = kept.iter_mut().position(fits).map(|at| kept[at].clone());
        if let Some(block) = found {
            if offset.is_none() {
                // SAFETY: it is reserved, and every member has closed the window that had it.
                unsafe { block.base().write_bytes(0, len) };
            }
            return Ok(block);
        }
        if kept.len() == MOST_KEPT {
            kept.pop_front();
        }
        Ok(kept.push_back_mut(make()?).clone())
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    #[inline(always)]
    pub fn base(&self) -> *mut u8 {
        self.mapping.base()
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        BLOCKS.lock().unwrap().remove(&self.base().addr());
    }
}

/// Whether the user's settings let any other of these processes reach this one's heap.
pub(super) fn is_shared_with_any(mut peers: impl Iterator<Item = Peer>) -> bool {
    let runtime = runtime::get();
    RMA_DIRECT.get() && peers.any(|peer| peer != runtime.job().rank && runtime.shares_memory_with(peer))
}

/// Where in the heap these bytes are, if they are.
pub(super) fn offset_of(base: *mut u8, len: usize) -> Option<u64> {
    let blocks = BLOCKS.lock().unwrap();
    let (start, entry) = blocks.range(..=base.addr()).next_back()?;
    let within = base.addr() - start;
    (within.checked_add(len)? <= entry.len).then(|| entry.offset + within as u64)
}

/// Memory that other ranks can map, or `None` if private memory serves better. `alignment` is a power of two.
pub fn allocate(len: usize, alignment: usize) -> Result<Option<*mut u8>> {
    let has_peers = |runtime: &Runtime| is_shared_with_any(0..runtime.job().size) && !runtime.is_forked();
    let is_worth_it = len >= RMA_SHARED_ALLOC.get() && runtime::try_get().is_some_and(has_peers);
    if !is_worth_it || BLOCKS.lock().unwrap().len() >= MOST_BLOCKS {
        return Ok(None);
    }
    let block = Block::claim(len, alignment, len)?;
    let base = block.base();
    BLOCKS.lock().unwrap().get_mut(&base.addr()).expect("just entered").lent = Some(block);
    Ok(Some(base))
}

/// Frees what [`allocate`] returned. False if `base` is not that.
///
/// # Safety
/// The memory is not used again.
pub unsafe fn free(base: *mut u8) -> bool {
    let block = BLOCKS.lock().unwrap().get_mut(&base.addr()).and_then(|entry| entry.lent.take());
    block.is_some()
}
