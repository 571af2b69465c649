//! This process's blocks of the host's shared heap. A window that is created on one of them is reached directly.

use std::collections::BTreeMap;
use std::os::fd::AsFd;
use std::sync::{Mutex, OnceLock};

use muster_base::Result;
use muster_base::param::rma::{RMA_DIRECT, RMA_SHARED_ALLOC};
use muster_transport::shm::{Claim, Heap, Mapping};

use crate::Peer;
use crate::runtime::{self, Runtime};

/// Each block is a mapping, and by default Linux gives a process 65,530.
const MOST_BLOCKS: usize = 4096;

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
    pub fn map(offset: u64, len: usize, alignment: usize) -> Result<Self> {
        let mapping = heap()?.map(offset, len, alignment)?;
        BLOCKS.lock().unwrap().insert(mapping.base().addr(), Entry { offset, len, lent: None });
        Ok(Self { mapping, claim: None })
    }

    /// With a claim, dropping the block gives its pages back.
    pub fn owning(mut self, claim: Option<Claim>) -> Self {
        self.claim = claim;
        self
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
    let claim = heap()?.claim(len)?;
    heap()?.reserve(claim.offset(), len)?;
    let block = Block::map(claim.offset(), len, alignment)?.owning(Some(claim));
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
