//! No output replaces a file that matters.
