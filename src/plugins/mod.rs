//! The supervisor: it discovers, builds, starts and calls plugins.
