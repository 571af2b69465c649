//! The shared file pointer. Rank 0 keeps it, and answers the others whenever it makes progress.

use std::sync::{Arc, Mutex};

use muster_base::Result;
use muster_datatype::Buffer;

use crate::{ANY_SOURCE, Comm, Request, Status};

const ASK: i32 = 0;
const ANSWER: i32 = 1;

pub struct SharedPointer {
    /// In etypes. On other ranks than 0, the lock keeps threads from taking each other's answers.
    position: Arc<Mutex<u64>>,
    server: Option<Request>,
}

fn fetch_add(position: &Mutex<u64>, by: u64) -> u64 {
    let mut position = position.lock().unwrap();
    let before = *position;
    *position = before.saturating_add(by);
    before
}

/// Ends at a message from rank 0 itself.
async fn serve(comm: Arc<Comm>, position: Arc<Mutex<u64>>) -> Result<Status> {
    loop {
        let mut word = [0_u64];
        // SAFETY: the word outlives the wait.
        let asker = unsafe { comm.start_receive(Buffer::of_mut(&mut word), ANY_SOURCE, ASK) }.await?.source;
        if asker == 0 {
            return Ok(Status::EMPTY);
        }
        word = [fetch_add(&position, word[0])];
        // SAFETY: as above.
        unsafe { comm.start_send(Buffer::of(&word), asker, ANSWER) }.await?;
    }
}

impl SharedPointer {
    pub fn new(comm: &Arc<Comm>, position: u64) -> Self {
        let position = Arc::new(Mutex::new(position));
        // SAFETY: the future owns all that it uses.
        let server = (comm.rank() == 0).then(|| unsafe { comm.spawn(serve(comm.clone(), position.clone())) });
        Self { position, server }
    }

    /// Returns the position before.
    pub fn advance(&self, comm: &Comm, by: u64) -> Result<u64> {
        if comm.rank() == 0 {
            return Ok(fetch_add(&self.position, by));
        }
        let (_turn, mut before, mut status) = (self.position.lock().unwrap(), [0], Status::EMPTY);
        comm.send(Buffer::of(&[by]), 0, ASK)?;
        comm.receive(Buffer::of_mut(&mut before), 0, ANSWER, &mut status)?;
        Ok(before[0])
    }

    /// Only on rank 0, while the others wait.
    pub fn update(&self, change: impl FnOnce(u64) -> Result<u64>) -> Result<()> {
        let mut position = self.position.lock().unwrap();
        *position = change(*position)?;
        Ok(())
    }

    /// Once no rank will ask again.
    pub fn close(&self, comm: &Comm) -> Result<()> {
        let Some(server) = self.server else { return Ok(()) };
        comm.send(Buffer::empty(), 0, ASK)?;
        server.wait()?.into_result().map(drop)
    }
}
