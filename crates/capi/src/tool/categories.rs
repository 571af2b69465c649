//! Categories: one for each layer of the parameter registry, and one for the events. None holds another.

use std::sync::LazyLock;

use muster_base::{Result, param};

use super::control::CONTROLS;
use super::events::EVENTS;
use super::performance::VARIABLES;
use super::{SizedText, count, nth, position, state};
use crate::args::Numbers;

pub(super) const COLLECTIVES: &str = "coll";

#[derive(Clone, Copy)]
pub enum Member {
    Control,
    Performance,
    Event,
    Category,
}

struct Category {
    name: &'static str,
    help: String,
    /// Indexed by [`Member`].
    members: [Vec<usize>; 4],
}

static CATEGORIES: LazyLock<Vec<Category>> = LazyLock::new(|| {
    let layer = |name| {
        let controls = (0..CONTROLS.len()).filter(|&at| CONTROLS[at].0 == name).collect();
        let variables = (0..VARIABLES.len()).filter(|&at| VARIABLES[at].category == name).collect();
        let help = format!("The parameters and counters of the {name} layer.");
        Category { name, help, members: [controls, variables, vec![], vec![]] }
    };
    let members = [vec![], vec![], (0..EVENTS.len()).collect(), vec![]];
    let calls = Category { name: "calls", help: "What the program's MPI calls cause.".into(), members };
    param::LAYERS.iter().map(|&(name, _)| layer(name)).chain([calls]).collect()
});

pub fn t_category_get_num() -> Result<usize> {
    count(&CATEGORIES)
}

pub fn t_category_get_index(name: &[u8]) -> Result<usize> {
    position(&CATEGORIES, |category| category.name.as_bytes() == name)
}

pub fn t_category_get_info(index: i32, name: SizedText, help: SizedText) -> Result<(usize, usize, usize)> {
    let category = nth(&CATEGORIES, index)?;
    name.set(category.name)?;
    help.set(&category.help)?;
    let [controls, variables, _, categories] = &category.members;
    Ok((controls.len(), variables.len(), categories.len()))
}

pub fn t_category_get_num_events(index: i32) -> Result<usize> {
    Ok(nth(&CATEGORIES, index)?.members[Member::Event as usize].len())
}

pub fn list_members(member: Member, index: i32, room: usize, indices: Numbers) -> Result<()> {
    indices.write(nth(&CATEGORIES, index)?.members[member as usize].iter().copied().take(room))
}

/// The categories never change.
pub fn t_category_changed() -> Result<i32> {
    state().map(|_| 0)
}
