//! Tests the plans as snapshots: facts go in, and steps come out.
