//! Attaching to tables that already hold data, and watching over them.

mod again;
mod arrangements;
mod auto_increment;
mod checks;
mod fixtures;
mod innodb;
mod live;
mod scale;
mod schemas;
mod shapes;
mod together;
mod views;
