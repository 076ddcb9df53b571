//! On a real API server with made-up nodes, one behaviour a test. See tests/it/support/api/.

mod released;
