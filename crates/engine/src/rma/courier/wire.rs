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
    pub const BYTES: usize = 24;

    /// The two lengths are below 2^48.
    #[inline]
    pub fn write(self, batch: &mut Vec<u8>) {
        let word = |number: usize, low: [u8; 2]| (number as u64) << 16 | u64::from(u16::from_le_bytes(low));
        let kind = [self.action as u8, self.layout.unwrap_or(u8::MAX)];
        let words = [self.offset as u64, word(self.count, kind), word(self.operand, self.update)];
        batch.extend_from_slice(words.map(u64::to_le_bytes).as_flattened());
    }

    /// Takes the next record off a batch, with its operand if that is short.
    #[inline]
    pub fn read<'a>(batch: &mut &'a [u8]) -> Option<(Self, Option<&'a [u8]>)> {
        let words = batch.split_off(..Self::BYTES)?.as_chunks().0;
        let parts = |word: [u8; 8]| ((u64::from_le_bytes(word) >> 16) as usize, [word[0], word[1]]);
        let ((count, [action, layout]), (operand, update)) = (parts(words[1]), parts(words[2]));
        let (action, layout) = (Action::from_number(action.into()), (layout != u8::MAX).then_some(layout));
        let record = Self { action, offset: i64::from_le_bytes(words[0]) as isize, layout, count, operand, update };
        Some((record, if operand <= INLINE { batch.split_off(..operand) } else { None }))
    }
}
