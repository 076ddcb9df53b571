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

/// `case` says whether its input was accepted. Both must happen, or the mutations reach nothing.
pub fn run(rounds: u64, case: impl Fn(&mut Rng) -> bool) {
    let seconds =
        std::env::var("GPUBUNDLE_FUZZ_SECONDS").map_or(0, |seconds| seconds.parse().unwrap());
    let (deadline, start) = (
        Instant::now() + Duration::from_secs(seconds),
        fastrand::u64(rounds..u64::MAX / 2),
    );
    let mut counts = [0; 2];
    for seed in (0..rounds).chain((start..).take_while(|_| Instant::now() < deadline)) {
        let accepted = catch_unwind(AssertUnwindSafe(|| case(&mut Rng::with_seed(seed))));
        counts[usize::from(accepted.unwrap_or_else(|_| panic!("seed {seed} fails")))] += 1;
    }
    crate::ui::detail(format!("{} refused, {} accepted", counts[0], counts[1]));
    assert!(!counts.contains(&0), "{counts:?}");
}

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

/// Still JSON, and often still of the right shape.
pub fn tree(random: &mut Rng, original: &Value) -> Value {
    let mut nodes = Vec::new();
    values::walk(original, &mut |key, node| {
        nodes.push((key.clone(), node));
        true
    });
    let mut tree = original.clone();
    for _ in 0..random.u8(1..3) {
        let (key, node) = random.choice(&nodes).unwrap();
        let replacement = match node {
            _ if random.u8(..5) == 0 => random.choice(&nodes).unwrap().1.clone(),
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
        };
        values::set(&mut tree, key, replacement);
    }
    tree
}
