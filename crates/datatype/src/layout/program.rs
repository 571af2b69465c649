//! Runs of varied lengths, compiled to moves of fixed widths, so that copying them takes no branch on a length.

/// A table is compiled in groups of this many runs. A fragment that cuts a group copies it run by run.
pub(super) const GROUP: usize = 128;
/// The moves are 1, 2, 4, 8, 16 and 32 bytes wide.
const WIDTHS: usize = 6;
/// Longer runs are not worth compiling.
const LONGEST: usize = 128;

/// One move's offsets from those of the group's first run.
#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub memory: i32,
    pub packed: u32,
}

#[derive(Debug)]
pub(super) struct Program {
    pub by_width: [Box<[Move]>; WIDTHS],
    /// The runs that are too long or too far off to be moves.
    pub others: Box<[u8]>,
}

impl Program {
    /// `runs` are the offsets and lengths of one group.
    pub fn new(runs: &[(isize, usize)]) -> Self {
        let mut by_width: [Vec<Move>; WIDTHS] = std::array::from_fn(|_| Vec::with_capacity(runs.len()));
        let (mut others, mut start) = (Vec::new(), 0);
        for (index, &(offset, len)) in runs.iter().enumerate() {
            let memory = offset.wrapping_sub(runs[0].0);
            if len <= LONGEST && memory.unsigned_abs().max(start) < 1 << 30 {
                let log = (len.ilog2() as usize).min(WIDTHS - 1);
                let mut push = |skip| {
                    by_width[log].push(Move { memory: memory as i32 + skip as i32, packed: (start + skip) as u32 })
                };
                (0..(len - 1) >> log).for_each(|whole| push(whole << log));
                push(len - (1 << log));
            } else {
                others.push(index as u8);
            }
            start += len;
        }
        Self { by_width: by_width.map(|moves| moves[..].into()), others: others.into() }
    }
}
