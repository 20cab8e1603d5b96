//! Seeded abuse. `ALTA_SEED` chooses another course, and `ALTA_ROUNDS` makes it that many times as long.

mod memory;
mod parsers;
mod soak;
mod wire;

use fastrand::Rng;

use crate::support::{World, assert_lacks};

fn number(variable: &str) -> u64 {
    std::env::var(variable).map_or(1, |text| text.parse().unwrap())
}

fn dice() -> Rng {
    Rng::with_seed(number("ALTA_SEED"))
}

fn rounds(usually: u64) -> u64 {
    usually * number("ALTA_ROUNDS")
}

fn pick<'a>(dice: &mut Rng, choices: &[&'a str]) -> &'a str {
    dice.choice(choices).unwrap()
}

/// A panic in one task of the engine ends only that task, and shows only in the log.
#[track_caller]
fn assert_no_panic(world: &World) {
    let log = std::fs::read_to_string(world.alta_home.join("logs/altatui.log"));
    assert_lacks(log.unwrap_or_default(), "panicked");
}
