//! What couriers send each other.
//!
//! A *batch* is a message of records, and its tag is a [`Signal`] that takes effect after them. Short operands follow
//! their record, and short answers come back together. Longer ones are messages of their own, on a second
//! communicator, straight from and into the program's memory where that can be.

/// The longest batch, and the longest message of answers.
pub const BATCH: usize = 8000;
/// The longest operand or answer that is not a message of its own. A record with such an operand ends its batch.
pub const INLINE: usize = 4096;
/// How many datatypes a target remembers for each origin.
pub const LAYOUTS: usize = 16;

// The tags on the second communicator.
pub const OPERAND: i32 = 0;
pub const ANSWER: i32 = 1;

macro_rules! numbered {
    ($(#[$doc:meta])* $name:ident { $($(#[$item_doc:meta])* $item:ident,)+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name {
            $($(#[$item_doc])* $item,)+
        }

        impl $name {
            #[inline]
            pub fn from_number(number: usize) -> Self {
                [$(Self::$item),+][number]
            }
        }
    };
}

numbered! {
    /// Those down to `Complete` end a batch. The rest are not ordered behind batches.
    Signal {
        More,
        Flush,
        LockShared,
        LockExclusive,
        UnlockShared,
        UnlockExclusive,
        /// The origin has entered a fence. What it sends next belongs to the next epoch.
        Fence,
        Complete,
        Answers,
        /// Answers, and then the acknowledgement of one signal.
        Acknowledged,
        /// The text of an error that the target has found.
        Fault,
        Post,
        /// The lock that the courier waits for has been released.
        Retry,
    }
}

impl Signal {
    #[inline]
    pub fn is_acknowledged(self) -> bool {
        matches!(
            self,
            Self::Flush | Self::LockShared | Self::LockExclusive | Self::UnlockShared | Self::UnlockExclusive
        )
    }
}

numbered! {
    Action {
        Put,
        Get,
        Update,
        FetchAndUpdate,
        /// The operand is the next piece of a datatype's description, which has `count` bytes in all.
        Define,
    }
}

#[derive(Clone, Copy)]
pub struct Record {
    pub action: Action,
    /// From the start of the target's memory, in bytes.
    pub offset: isize,
    /// Which remembered datatype the target has `count` of. Without one, it has that many bytes.
    pub layout: Option<u8>,
    pub count: usize,
    /// The bytes of the operand.
    pub operand: usize,
    pub update: [u8; 2],
}

impl Record {
    pub const LONGEST: usize = 32;

    /// Two words, so that a small operation fits a cache line with its envelope; and two more for long lengths.
    #[inline(always)]
    pub fn write(self, batch: &mut Vec<u8>) {
        let Self { action, offset, layout, count, operand, update: [op, element] } = self;
        let is_long = count.max(operand) >= u16::MAX.into();
        let lengths = if is_long { u32::MAX } else { (count << 16 | operand) as u32 };
        let kind = u32::from_le_bytes([action as u8, layout.unwrap_or(u8::MAX), op, element]);
        let words = [offset as u64, u64::from(lengths) << 32 | u64::from(kind)];
        batch.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
        if is_long {
            batch.extend_from_slice([count as u64, operand as u64].map(u64::to_le_bytes).as_flattened());
        }
    }

    /// Takes the next record off a batch, with its operand if that is short.
    #[inline(always)]
    pub fn read<'a>(batch: &mut &'a [u8]) -> Option<(Self, Option<&'a [u8]>)> {
        let mut word = || Some(u64::from_le_bytes(batch.split_off(..8)?.try_into().ok()?));
        let (offset, second) = (word()? as isize, word()?);
        let [action, layout, op, element, ..] = second.to_le_bytes();
        let (count, operand) = match (second >> 32) as u32 {
            u32::MAX => (word()? as usize, word()? as usize),
            lengths => (lengths as usize >> 16, lengths as u16 as usize),
        };
        let (action, layout) = (Action::from_number(action.into()), (layout != u8::MAX).then_some(layout));
        let record = Self { action, offset, layout, count, operand, update: [op, element] };
        Some((record, if operand <= INLINE { batch.split_off(..operand) } else { None }))
    }
}
