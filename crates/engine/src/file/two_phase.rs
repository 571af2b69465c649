//! Collective access. When the ranks' pieces are small and close together, a few aggregators each take one window of
//! the file in a round, access it with one system call, and exchange its bytes with the ranks that they belong to.
//!
//! ```text
//! file   | round 0                     | round 1, at the first byte still wanted
//!        | aggregator 0 | aggregator 1 |        | aggregator 0 | aggregator 1 |
//! rank 0   ##  ##  ##  ##  ##  ##  ##             ##  ##  ##
//! rank 1     ##  ##  ##  ##  ##  ##  ##             ##  ##  ##  ##
//! ```

use std::ops::Range;

use muster_base::param::io::SMALL_PIECE;
use muster_base::{Result, ensure};
use muster_coll::{ANY, Channel, Even, allgather, alltoall};
use muster_datatype::{Buffer, Stripe};

use super::access::{Access, Packed};
use super::storage::Storage;
use super::{Direction, agree, independent};

/// So few system calls cost less than the messages that would save them.
const FEW_PIECES: u128 = 8;

/// Returns the bytes transferred.
pub async fn transfer(channel: &impl Channel, storage: &Storage, access: &Access, buffer: Buffer<'_>) -> Result<usize> {
    let Some(plan) = Plan::agree(channel, access).await? else { return independent::transfer(storage, access, buffer) };
    let (mut range, mut outcome) = (access.range.clone(), Ok(()));
    if access.direction == Direction::Read {
        let size = storage.size();
        range = access.view.before(range, *size.as_ref().unwrap_or(&0));
        outcome = size.map(drop);
    }
    let (mut packed, mut window, total) = (Packed::new(access, buffer), Window::default(), range.len());
    let mut next = Some(plan.first);
    while let Some(first) = next {
        let round = Round::exchange(channel, &plan, access, first, &mut range).await;
        let done = match access.direction {
            Direction::Read => round.read(channel, storage, &mut window, &mut packed).await,
            Direction::Write => round.write(channel, storage, &mut window, &mut packed).await,
        };
        (outcome, next) = (outcome.and(done), round.next);
    }
    // An aggregator's failure is that of the ranks whose data it had.
    agree::share_failure(channel, channel.outcome().and(outcome)).await.map(|()| total)
}

struct Plan {
    first: u64,
    window: u64,
    aggregators: u32,
}

impl Plan {
    /// `None` if each rank does better by itself.
    async fn agree(channel: &impl Channel, access: &Access) -> Result<Option<Self>> {
        let Access { view, range, tuning, .. } = access;
        let (span, willing) =
            (view.span(range), tuning.collective_buffering && !access.atomic && view.is_ascending(range));
        let (bytes, pieces) = (range.len() as u64, view.pieces(range) as u64);
        let own =
            [span.start, span.end, bytes, pieces, willing.into(), tuning.buffer as u64, tuning.aggregators as u64];
        let mut all = vec![own; channel.size() as usize];
        allgather(channel, None, Even { whole: Buffer::of_mut(all.as_flattened_mut()), each: own.len() }).await;
        channel.outcome()?;

        let (mut first, mut last, mut active, mut all_willing) = (u64::MAX, 0, 0, true);
        let (mut spanned, mut total, mut all_pieces) = (0_u128, 0_u128, 0_u128);
        for &[start, end, bytes, pieces, willing, ..] in &all {
            all_willing &= willing != 0;
            if bytes > 0 {
                (first, last, active) = (first.min(start), last.max(end), active + 1);
                spanned += u128::from(end - start);
                (total, all_pieces) = (total + u128::from(bytes), all_pieces + u128::from(pieces));
            }
        }
        let hull = u128::from(last.saturating_sub(first));
        let (small, adjoining) = (total < all_pieces * SMALL_PIECE.get() as u128, spanned >= hull);
        // With wide gaps left between the pieces of all ranks, nothing could be merged.
        let close = hull < all_pieces * SMALL_PIECE.get() as u128;
        let [.., window, aggregators] = all[0];
        let plan = Self { first, window, aggregators: aggregators.min(channel.size().into()) as u32 };
        Ok((all_willing && active > 1 && all_pieces > FEW_PIECES && small && adjoining && close).then_some(plan))
    }
}

/// What one rank has in one aggregator's window.
struct Share {
    peer: u32,
    /// With offsets from the start of the window.
    stripes: Vec<Stripe>,
    /// Where its bytes lie among those of this rank's round, if it is this rank's own.
    place: Range<usize>,
}

struct Round {
    /// This rank's packed bytes in all the windows, and their shares.
    range: Range<usize>,
    mine: Vec<Share>,
    /// The start of this rank's window, if it aggregates, and the shares in it.
    start: u64,
    theirs: Vec<Share>,
    next: Option<u64>,
}

impl Round {
    /// Takes the bytes of the round that holds offset `first` off the front of `rest`.
    async fn exchange(
        channel: &impl Channel,
        plan: &Plan,
        access: &Access,
        first: u64,
        rest: &mut Range<usize>,
    ) -> Self {
        let (view, ranks, from) = (&access.view, channel.size(), rest.start);
        let (mut mine, mut own_start) = (Vec::new(), 0);
        for index in 0..u64::from(plan.aggregators) {
            let peer = (index * u64::from(ranks) / u64::from(plan.aggregators)) as u32;
            let start = (first / plan.window + index) * plan.window;
            let part = view.before(rest.clone(), start + plan.window);
            rest.start = part.end;
            if peer == channel.rank() {
                own_start = start;
            }
            if !part.is_empty() {
                mine.push(Share {
                    peer,
                    place: part.start - from..part.end - from,
                    stripes: view.stripes(part, start),
                });
            }
        }

        let next = if rest.start == rest.end { u64::MAX } else { view.offset_of(rest.start) };
        let mut heads = vec![[0, 0, next]; ranks as usize];
        for share in &mine {
            heads[share.peer as usize] = [share.stripes.len() as u64, share.place.len() as u64, next];
        }
        let sent = heads.clone();
        let (sent, received) = (Buffer::of(sent.as_flattened()), Buffer::of_mut(heads.as_flattened_mut()));
        alltoall(channel, Some(Even { whole: sent, each: 3 }), Even { whole: received, each: 3 }).await;

        let announced = (0..ranks).zip(&heads).filter(|(_, head)| head[0] > 0);
        let room = |stripes: u64| vec![Stripe::run(0, 0); stripes as usize];
        let mut theirs: Vec<_> =
            announced.map(|(peer, head)| Share { peer, stripes: room(head[0]), place: 0..head[1] as usize }).collect();
        mine.iter_mut().for_each(|share| channel.send(share.peer, share.description()));
        theirs.iter_mut().for_each(|share| channel.receive(share.peer, share.description()));
        channel.settle(0, 0).await;
        let next = heads.iter().map(|head| head[2]).min().filter(|&next| next != u64::MAX);
        Self { range: from..rest.start, mine, start: own_start, theirs, next }
    }

    /// This rank's bytes in its own window, which need no message.
    fn own_place(&self, rank: u32) -> Range<usize> {
        self.mine.iter().find(|share| share.peer == rank).map_or(0..0, |share| share.place.clone())
    }

    async fn write(
        &self,
        channel: &impl Channel,
        storage: &Storage,
        window: &mut Window,
        packed: &mut Packed<'_>,
    ) -> Result<()> {
        let (rank, data) = (channel.rank(), packed.get(self.range.clone()));
        for share in self.mine.iter().filter(|share| share.peer != rank) {
            channel.send(share.peer, Buffer::of(&data[share.place.clone()]));
        }
        let hull = window.cover(&self.theirs);
        for share in &self.theirs {
            let mut bytes = &data[self.own_place(rank)];
            if share.peer != rank {
                let stage = grown(&mut window.stage, share.place.len());
                channel.receive(share.peer, Buffer::of_mut(stage));
                channel.settle(ANY, 0).await;
                bytes = stage;
            }
            Stripe::scatter(share.stripes.iter().copied(), &mut window.bytes, bytes);
        }
        // The others wait for these sends, so they go before the slow part.
        channel.settle(0, 0).await;
        let filled = window.filled(&self.theirs, &hull);
        let pieces = filled.iter().map(|piece| (self.start + piece.start as u64, &window.bytes[piece.clone()]));
        storage.write_pieces(self.start + hull.start as u64..self.start + hull.end as u64, filled.len(), pieces)
    }

    async fn read(
        &self,
        channel: &impl Channel,
        storage: &Storage,
        window: &mut Window,
        packed: &mut Packed<'_>,
    ) -> Result<()> {
        let (rank, mut rest, mut own) = (channel.rank(), packed.room(self.range.clone()), &mut [][..]);
        for share in &self.mine {
            let room = rest.split_off_mut(..share.place.len()).expect("the shares make up the round");
            if share.peer == rank { own = room } else { channel.receive(share.peer, Buffer::of_mut(room)) }
        }
        let hull = window.cover(&self.theirs);
        let read = storage.read(self.start + hull.start as u64, &mut window.bytes[hull.clone()]);
        for share in self.theirs.iter().filter(|share| share.peer != rank) {
            channel.settle(0, ANY).await;
            let stage = grown(&mut window.stage, share.place.len());
            Stripe::gather(share.stripes.iter().copied(), &window.bytes, stage);
            channel.send(share.peer, Buffer::of(stage));
        }
        let own_stripes = self.theirs.iter().filter(|share| share.peer == rank).flat_map(|share| &share.stripes);
        Stripe::gather(own_stripes.copied(), &window.bytes, own);
        channel.settle(0, 0).await;
        packed.keep(self.range.clone());
        ensure!(read? == hull.len(), Io, "the file became shorter while it was being read");
        Ok(())
    }
}

impl Share {
    fn description(&mut self) -> Buffer<'_> {
        // SAFETY: a stripe is four whole numbers, without padding.
        unsafe { Buffer::bytes(self.stripes.as_mut_ptr().cast(), size_of_val(&self.stripes[..])) }
    }
}

/// An aggregator's memory.
#[derive(Default)]
struct Window {
    bytes: Vec<u8>,
    stage: Vec<u8>,
    marks: Vec<u8>,
}

fn grown(bytes: &mut Vec<u8>, len: usize) -> &mut [u8] {
    bytes.resize(len.max(bytes.len()), 0);
    &mut bytes[..len]
}

impl Window {
    /// Makes room for the shares, and returns the offsets that enclose them.
    fn cover(&mut self, shares: &[Share]) -> Range<usize> {
        let hull = Stripe::hull(shares.iter().flat_map(|share| &share.stripes));
        grown(&mut self.bytes, hull.end as usize);
        hull.start as usize..hull.end as usize
    }

    /// The stretches that the shares fill. Their sizes do not tell, since shares may overlap, so each piece is marked on
    /// a map whose scale is the largest power of two that all are aligned to.
    fn filled(&mut self, shares: &[Share], hull: &Range<usize>) -> Vec<Range<usize>> {
        let stripes = || shares.iter().flat_map(|share| &share.stripes);
        let scale = stripes()
            .fold(1 << 30, |bits, stripe| bits | stripe.at | stripe.stride | stripe.len as isize)
            .trailing_zeros();
        let (first, end) = (hull.start >> scale, hull.end >> scale);
        let (marks, ones) = (grown(&mut self.marks, end), grown(&mut self.stage, end));
        marks.fill(0);
        ones.fill(1);
        for share in shares {
            let scaled = |s: &Stripe| Stripe {
                at: s.at >> scale,
                len: s.len >> scale,
                stride: s.stride >> scale,
                count: s.count,
            };
            Stripe::scatter(share.stripes.iter().map(scaled), marks, &ones[..share.place.len() >> scale]);
        }
        if !marks[first..].contains(&0) {
            return vec![hull.clone()];
        }
        let stretches = marks.chunk_by(|a, b| a == b).scan(0, |end, stretch| {
            *end += stretch.len();
            Some((stretch[0] == 1).then_some((*end - stretch.len()) << scale..*end << scale))
        });
        stretches.flatten().collect()
    }
}
