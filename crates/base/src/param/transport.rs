//! Parameters of message transport and of waiting.

use std::time::Duration;

use super::{Kind, params};

params! {
    /// The largest message that is sent before its receive is posted.
    EAGER_LIMIT: usize = "eager_limit", Kind::Size(1 << 10, 1 << 30), 128 << 10;
    /// The most memory that a rank gives to messages that come before their receives. Past it, their senders wait.
    UNEXPECTED_LIMIT: usize = "unexpected_limit", Kind::Size(1 << 20, 1 << 40), 128 << 20;
    /// Whether a thread moves open operations along while the program computes.
    PROGRESS_THREAD: bool = "progress_thread", Kind::Flag, 1;
    /// Whether a job that provably can never go on is ended, with an account of what each rank waits for.
    DEADLOCK_CHECK: bool = "deadlock_check", Kind::Flag, 1;
    /// How long a waiting rank polls before it starts to yield its core. With more ranks than cores it yields at once.
    WAIT_SPIN: Duration = "wait_spin", Kind::Time, 30_000;
    /// How long a waiting rank yields its core before it sleeps.
    WAIT_YIELD: Duration = "wait_yield", Kind::Time, 2_000_000;
}
