//! Runs the lock-free parts under loom, which tries the interleavings and the reorderings that the memory model allows.
//!
//! The source files are the product's own. Only the two small modules from which they take their atomics are replaced.
#![cfg(test)]
#![allow(dead_code, reason = "the checks use part of each file")]

#[path = "../../transport/src/shm/doorbell.rs"]
mod doorbell;
#[path = "../../engine/src/worker/lock.rs"]
mod lock;
#[path = "../../transport/src/shm/pool.rs"]
mod pool;
#[path = "../../transport/src/shm/ring.rs"]
mod ring;
mod threads;
mod words;

use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use loom::cell::Cell;
use loom::sync::atomic::{AtomicBool, AtomicU32, fence};
use loom::thread::{spawn, yield_now};
use muster_transport::{FRAGMENT_UNIT, Head};

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    (builder.preemption_bound, builder.max_branches) = (Some(2), 10_000);
    builder.check(model);
}

/// Stands for plain memory. Loom fails the check if two threads reach it with nothing to order them.
struct Plain(Cell<u32>);

// SAFETY: that is what is being checked.
unsafe impl Sync for Plain {}

fn plain(count: usize) -> Arc<Vec<Plain>> {
    Arc::new((0..count).map(|_| Plain(Cell::new(0))).collect())
}

#[test]
fn the_lock_excludes_while_its_bias_moves() {
    check(|| {
        let lock = Arc::new(lock::BiasedLock::new(Cell::new(0)));
        let add_twice = |lock: &lock::BiasedLock<Cell<u32>>| {
            for _ in 0..2 {
                let count = lock.lock();
                count.set(count.get() + 1);
            }
        };
        add_twice(&lock);
        let other = spawn({
            let lock = lock.clone();
            move || add_twice(&lock)
        });
        add_twice(&lock);
        other.join().unwrap();
        assert_eq!(lock.lock().get(), 6);
    });
}

#[test]
fn a_ring_delivers_in_order_and_reuses_only_what_was_read() {
    const LINES: usize = 4;
    const FRAMES: u32 = 5;
    #[repr(align(128))]
    struct Memory([u8; 512]);
    check(|| {
        let mut memory = Memory([0; 512]);
        words::model(&memory.0);
        // SAFETY: the memory is aligned, zeroed, larger than the footprint, and outlives both ends.
        let ring = unsafe { ring::Ring::new(memory.0.as_mut_ptr(), LINES * 64) };
        let (mut writer, mut reader) = (ring::Writer::new(ring), ring::Reader::new(ring));
        let lines = plain(LINES);
        let sender = spawn({
            let lines = lines.clone();
            move || {
                for number in 0..FRAMES {
                    threads::wait_for(|| writer.has_room(1, 0));
                    let fill = |_: &mut [u8]| lines[number as usize % LINES].0.set(number);
                    // SAFETY: there is room.
                    unsafe { writer.write(Head { word: number.into(), ..Head::default() }, false, 0, fill) };
                }
            }
        });
        for number in 0..FRAMES {
            let mut frame = None;
            threads::wait_for(|| {
                frame = reader.read(|head, _, _| (head.word, lines[number as usize % LINES].0.get()));
                frame.is_some()
            });
            assert_eq!(frame, Some((number.into(), number)));
            reader.give_back();
        }
        sender.join().unwrap();
    });
}

#[test]
fn a_block_is_rewritten_only_after_all_its_readers() {
    check(|| {
        let released: &'static _ = Box::leak(Box::new(std::array::from_fn(|_| AtomicU32::new(0))));
        let mut memory = vec![0u8; 2 * pool::BLOCK];
        let mut pool = pool::Pool::new(memory.as_mut_ptr(), released, false);
        let blocks = plain(2);
        let fragment = pool.write(2, pool::BLOCK, |_| blocks[0].0.set(1));
        let readers = [(); 2].map(|()| {
            let blocks = blocks.clone();
            spawn(move || {
                let _lease = pool::Lease::on(fragment, released);
                assert_eq!(blocks[0].0.get(), 1);
            })
        });
        yield_now();
        assert!(pool.has_room(pool::BLOCK));
        let next = pool.write(1, pool::BLOCK, |_| ());
        blocks[next.offset as usize / pool::BLOCK].0.set(2);
        readers.into_iter().for_each(|reader| reader.join().unwrap());
    });
}

/// The fences stand for the time that a sleeper lets pass between arming and its last look.
#[test]
fn every_sleeper_sees_the_frame_or_is_rung() {
    check(|| {
        let shared = Arc::new((doorbell::Doorbell::default(), AtomicBool::new(false)));
        let sleepers = [false, true].map(|wants_room| {
            let shared = shared.clone();
            spawn(move || {
                let ticket = shared.0.arm(wants_room);
                fence(SeqCst);
                (ticket, shared.1.load(Relaxed))
            })
        });
        shared.1.store(true, Relaxed);
        fence(SeqCst);
        shared.0.ring();
        for sleeper in sleepers {
            let (ticket, saw_frame) = sleeper.join().unwrap();
            assert!(saw_frame || shared.0.has_rung(ticket));
        }
    });
}
