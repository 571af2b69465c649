//! Making and closing windows. Near members share one block of their heap: the board, and then the memory that the
//! window allocates for them.

use std::ptr::null_mut;
use std::sync::Arc;

use muster_base::{Result, ensure};
use muster_transport::shm::Mapping;
use rustix::param::page_size;

use super::board::{Apart, Board};
use super::courier::Courier;
use super::memory::{self, Block, heap};
use super::{Flavor, Member, Part, Window};
use crate::file::agree;
use crate::{Comm, Context, runtime};

/// With more members, a message to each costs more than a flush and a barrier.
const MOST_MARKED: usize = 8;

/// How a window's allocated memory is laid out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Placement {
    /// Whether every member must be able to load from and store to every other's memory.
    pub shared: bool,
    /// Whether the members' memory may have gaps between, even so.
    pub gaps: bool,
    /// The least alignment, as a power of two, or 0.
    pub alignment: usize,
}

/// What each member tells the others.
#[derive(Clone, Copy)]
struct Card {
    context: u64,
    size: usize,
    unit: usize,
    /// Equal among near members. 0 for one that is near nobody.
    heap: u64,
    doorbell: u32,
    /// Where in the heap the memory is that the member brought, or 0.
    offset: u64,
    gaps: bool,
    alignment: usize,
}

impl Card {
    fn is_shareable(&self, flavor: Flavor) -> bool {
        flavor.allocates() || self.offset != 0
    }

    fn exchange(self, comm: &Comm) -> Result<Vec<Self>> {
        let Self { context, size, unit, heap, doorbell, offset, gaps, alignment } = self;
        let words = [context, size as u64, unit as u64, heap, doorbell.into(), offset, gaps.into(), alignment as u64];
        let card = |&[context, size, unit, heap, doorbell, offset, gaps, alignment]: &[u64; 8]| {
            let [size, unit, alignment] = [size, unit, alignment].map(|word| word as usize);
            Self { context, size, unit, heap, doorbell: doorbell as u32, offset, gaps: gaps != 0, alignment }
        };
        Ok(comm.allgather(&words)?.as_chunks().0.iter().map(card).collect())
    }
}

/// What follows from the cards: the block of this process and the members near it, and the ways to all members.
struct Plan {
    flavor: Flavor,
    /// By seat, the member's rank and where its allocated memory starts.
    seats: Vec<(usize, usize)>,
    needs_courier: bool,
    marks_fences: bool,
    has_letters: bool,
    board: usize,
    len: usize,
    alignment: usize,
}

impl Plan {
    fn new(cards: &[Card], own: usize, flavor: Flavor) -> Self {
        let is_near = |&rank: &usize| rank == own || cards[own].heap != 0 && cards[rank].heap == cards[own].heap;
        let near: Vec<_> = (0..cards.len()).filter(is_near).collect();
        let (all_near, is_dynamic) = (near.len() == cards.len(), flavor == Flavor::Dynamic);
        let all_direct =
            all_near && !is_dynamic && cards.iter().all(|card| card.is_shareable(flavor) || card.size == 0);
        let none_direct = !cards.iter().any(|card| card.heap != 0 && card.is_shareable(flavor));
        let needs_courier = cards.len() > 1 && !all_direct;
        // The targets of a dynamic window may find faults, which only a flush brings back in time.
        let marks_fences = needs_courier && none_direct && cards.len() <= MOST_MARKED && !is_dynamic;
        let has_letters = marks_fences && all_near;
        let board = Board::len(cards.len() as u32, near.len(), has_letters);
        let is_packed = flavor == Flavor::Shared && !cards.iter().all(|card| card.gaps);
        let alignment = near.iter().fold(align_of::<Apart<u8>>(), |most, &rank| most.max(cards[rank].alignment));
        let round = |at: usize, to: usize| at.checked_next_multiple_of(to).unwrap_or(usize::MAX);
        let mut len = if is_packed { round(board, alignment.max(page_size())) } else { board };
        let mut place = |rank: usize| {
            let size = if flavor.allocates() { cards[rank].size } else { 0 };
            // Pages of its own lie near the member's core.
            let own_pages = if size >= page_size() { page_size() } else { 1 };
            let start = if is_packed { len } else { round(len, alignment.max(own_pages)) };
            len = start.saturating_add(size);
            (rank, start)
        };
        let seats = near.iter().map(|&rank| place(rank)).collect();
        Self { flavor, seats, needs_courier, marks_fences, has_letters, board, len, alignment }
    }

    /// Reserves this process's share of the block, and finds the way to each member. `base` is the memory that this
    /// process has brought.
    fn furnish(&self, cards: &[Card], own_seat: usize, base: *mut u8, block: Arc<Block>) -> Result<Furnished> {
        let (flavor, (own, own_start)) = (self.flavor, self.seats[own_seat]);
        let all_near = self.seats.len() == cards.len();
        ensure!(all_near || flavor != Flavor::Shared, RmaShared, "not all ranks of the communicator share memory");
        if flavor.allocates() {
            heap()?.reserve(block.offset() + own_start as u64, cards[own].size)?;
        }
        let (mut members, mut views): (Box<[_]>, _) = (cards.iter().map(Member::far).collect(), Vec::new());
        for (seat, &(rank, start)) in (0..).zip(&self.seats) {
            let (member, card) = (&mut members[rank], &cards[rank]);
            member.seat = Some(seat);
            member.direct = rank == own || card.is_shareable(flavor) || !self.needs_courier;
            if flavor.allocates() {
                member.part.base = block.base().wrapping_add(start);
            } else if rank == own {
                member.part.base = base;
            } else if card.offset != 0 && card.size > 0 {
                member.part.base = views.push_mut(heap()?.map(card.offset, card.size, 1)?).base();
            }
        }
        Ok((block, members, views))
    }
}

type Furnished = (Arc<Block>, Box<[Member]>, Vec<Mapping>);

/// These calls are collective. When memory runs out for one member, they fail on all.
impl Window {
    /// A window on the caller's memory.
    ///
    /// # Safety
    /// The memory stays valid until the window is closed.
    pub unsafe fn create(comm: &Comm, part: Part) -> Result<Self> {
        Self::new(comm, Flavor::Create, part, Placement::default())
    }

    pub fn allocate(comm: &Comm, size: usize, unit: usize, placement: Placement) -> Result<Self> {
        let flavor = if placement.shared { Flavor::Shared } else { Flavor::Allocate };
        Self::new(comm, flavor, Part { base: null_mut(), size, unit }, placement)
    }

    pub fn dynamic(comm: &Comm) -> Result<Self> {
        Self::new(comm, Flavor::Dynamic, Part { base: null_mut(), size: 0, unit: 1 }, Placement::default())
    }

    fn new(parent: &Comm, flavor: Flavor, part: Part, placement: Placement) -> Result<Self> {
        let (runtime, own) = (runtime::get(), parent.rank() as usize);
        let shares = flavor == Flavor::Shared || memory::is_shared_with_any(parent.group().peers());
        let card = Card {
            context: runtime.mint_context().0,
            size: part.size,
            unit: part.unit,
            // A heap that cannot be opened is reported below, where the members agree.
            heap: heap().ok().filter(|_| shares).map_or(0, |heap| heap.identity()),
            doorbell: runtime.segment().rank(),
            offset: memory::offset_of(part.base, part.size).unwrap_or(0),
            gaps: placement.gaps,
            alignment: placement.alignment,
        };
        let cards = card.exchange(parent)?;
        let comm = parent.with_context(Context(cards[0].context));
        let plan = Plan::new(&cards, own, flavor);
        let own_seat = plan.seats.iter().position(|&(rank, _)| rank == own).expect("a member is near itself");

        // The first near member makes the block. It keeps it past the agreement, so that no member reserves pages
        // after they have been given back.
        let block_at = |offset| Block::for_window(offset, plan.len, plan.alignment, plan.board);
        let made = (own_seat == 0).then(|| block_at(None));
        let offset = made.as_ref().and_then(|made| made.as_ref().ok()).map_or(0, |block| block.offset());
        let offset = comm.allgather(&[offset])?[plan.seats[0].0];
        let block = made.clone().or_else(|| (offset != 0).then(|| block_at(Some(offset))));
        let built = block.map(|block| plan.furnish(&cards, own_seat, part.base, block?)).transpose();
        let (block, members, views) = agree::outcome(&comm, built)?.expect("without a block, a member has failed");

        let doorbells = plan.seats.iter().map(|&(rank, _)| runtime.segment().doorbell(cards[rank].doorbell)).collect();
        // SAFETY: the first near member has reserved the board, and no window is using it.
        let board = Arc::new(unsafe { Board::new(block, comm.size(), plan.has_letters, own_seat as u32, doorbells) });
        let regions = (flavor == Flavor::Dynamic).then(Arc::default);
        let base = members[own].part.base;
        let courier = plan.needs_courier.then(|| Courier::start(&comm, board.clone(), base, regions.clone()));
        let (epochs, marks_fences) = (Default::default(), plan.marks_fences);
        Ok(Self { comm, flavor, members, board, courier, regions, epochs, marks_fences, _views: views })
    }

    /// Once it has succeeded, no member reaches this process's memory any more.
    pub fn close(&self) -> Result<()> {
        self.check_idle()?;
        self.comm.barrier()?;
        self.courier.as_ref().inspect(|courier| courier.stop());
        Ok(())
    }
}

impl Member {
    fn far(card: &Card) -> Self {
        let part = Part { base: null_mut(), size: card.size, unit: card.unit };
        Self { part, seat: None, direct: false, access: Default::default() }
    }
}
