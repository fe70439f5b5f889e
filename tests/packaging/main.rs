//! Packages, installation and upgrades.
