//! What a cluster is like before a command changes it.
