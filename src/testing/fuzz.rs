//! A seeded mutation fuzzer. GPUBUNDLE_FUZZ_SECONDS makes it go on from fresh seeds for that long.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::{Value, json};

use crate::values;

const WORDS: [&str; 20] = [
    "\n",
    "\n\n",
    "\n ",
    ":",
    "(",
    ")",
    "|",
    ",",
    "<",
    ">",
    "/",
    "..",
    "\"",
    "&",
    "驱",
    "-",
    "18446744073709551615",
    "77777777777",
    "\0",
    "~",
];

/// Runs `case` once for each seed. It says whether its input was accepted. Both must happen, or the mutations reach nothing.
pub fn run(rounds: u64, case: impl Fn(&mut Rng) -> bool) {
    let seconds =
        std::env::var("GPUBUNDLE_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let deadline = Instant::now() + Duration::from_secs(seconds);
    let first_fresh_seed = fastrand::u64(rounds..u64::MAX / 2);
    let fresh_seeds = (first_fresh_seed..).take_while(|_| Instant::now() < deadline);
    let mut accepted = 0_u64;
    let mut refused = 0_u64;
    for seed in (0..rounds).chain(fresh_seeds) {
        match catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)))) {
            Ok(true) => accepted += 1,
            Ok(false) => refused += 1,
            Err(_) => panic!("seed {seed} fails"),
        }
    }
    let summary = format!("{refused} refused, {accepted} accepted");
    crate::ui::detail(&summary);
    assert!(refused > 0 && accepted > 0, "{summary}");
}

/// Returns a copy of `original` in which up to three ranges are removed, repeated or overwritten.
pub fn bytes(random: &mut Rng, original: &[u8]) -> Vec<u8> {
    let mut bytes = original.to_vec();
    for _ in 0..random.u8(0..4) {
        let start = random.usize(..=bytes.len());
        let span = start..bytes.len().min(start + (1 << random.u8(..8)) - 1);
        let replacement = match random.u8(..5) {
            0 => Vec::new(),
            1 => random
                .choice(WORDS)
                .unwrap()
                .repeat(1 << (random.u8(..4) * 3))
                .into(),
            2 => bytes[span.clone()].repeat(random.usize(2..6)),
            3 => vec![random.choice([0, 0x7f, 0x80, 0xff]).unwrap(); span.len()],
            _ => bytes[span.clone()].iter().map(|_| random.u8(..)).collect(),
        };
        bytes.splice(span, replacement);
    }
    bytes
}

/// Returns a copy of `original` with one or two nodes changed. It often still has the right shape.
pub fn tree(random: &mut Rng, original: &Value) -> Value {
    let mut nodes = Vec::new();
    values::walk(original, &mut |key, node| {
        nodes.push((key.clone(), node));
        true
    });
    let mut tree = original.clone();
    for _ in 0..random.u8(1..3) {
        let (key, node) = random.choice(&nodes).unwrap();
        let replacement = if random.u8(..5) == 0 {
            let (_, other) = random.choice(&nodes).unwrap();
            (*other).clone()
        } else {
            mutate(random, node)
        };
        values::set(&mut tree, key, replacement);
    }
    tree
}

fn mutate(random: &mut Rng, node: &Value) -> Value {
    match node {
        Value::Number(_) => random.choice([0, 1, 1 << 40, u64::MAX]).unwrap().into(),
        Value::String(text) => String::from_utf8_lossy(&bytes(random, text.as_bytes())).into(),
        Value::Array(items) => [
            &items[..random.usize(..=items.len())],
            &items[..random.usize(..=items.len())],
        ]
        .concat()
        .into(),
        _ => random
            .choice([json!(null), json!({}), json!(true)])
            .unwrap(),
    }
}
