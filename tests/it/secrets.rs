//! No secret is printed, or stored in a bundle or a support archive.
