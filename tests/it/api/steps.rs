//! A dry run lists every write of the real run.
