//! Every way of installing gives a working extension, and an update gives what a fresh install does.

mod dumping;
mod installing;
mod replacing;
mod sandbox;
mod schema;
mod setting_up;
mod upgrading;
