//! Attaching to tables that already hold data.
