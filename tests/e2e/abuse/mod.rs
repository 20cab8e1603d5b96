//! Seeded abuse. `ALTA_SEED` chooses another course, and `ALTA_ROUNDS` makes it that many times as long.

mod parsers;
mod soak;

use fastrand::Rng;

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
