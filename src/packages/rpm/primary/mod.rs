//! repomd's primary index, the XML file that lists a repository's packages.
//!
//! We read a vendor's, and write our own from the packages themselves.

mod read;
mod write;

pub use read::read_list;
pub use write::{document, element};

/// Each pair is repomd's name for an operator, and the operator.
const OPERATORS: [(&str, &str); 5] = [
    ("EQ", "="),
    ("LT", "<"),
    ("GT", ">"),
    ("LE", "<="),
    ("GE", ">="),
];
