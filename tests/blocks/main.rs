//! A block for each database, in the extension and in the plain SQL file.

mod central;
mod edition;
mod live;
mod plain;
mod story;
