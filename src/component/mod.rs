//! What a bundle can hold. Each component decides from facts, and does no I/O.

pub mod gpu_operator;
