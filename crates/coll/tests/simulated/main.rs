//! Every algorithm, forced, against simple models: at 1 to 17 ranks, in place and not, with gaps in the data, with
//! sends that wait for their receives, and with the ranks running in a seeded order.

mod between_groups;
mod case;
mod movement;
mod reductions;
mod rules_files;
mod selection;
