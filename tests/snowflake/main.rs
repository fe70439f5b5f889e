//! Snowflake IDs and bad clocks.
