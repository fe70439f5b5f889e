//! One sequence across many servers.
