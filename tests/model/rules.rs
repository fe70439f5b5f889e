//! Which rows and which changes are refused.

use crate::model::row::Row;
use crate::model::rules::{Invalid, Unsafe, check_change, check_row};
use crate::model::text::Text;
use crate::support::{plain_row, text, twitter_spec};

type Edit = fn(&mut Row);

fn edited(row: &Row, edit: Edit) -> Row {
    let mut row = row.clone();
    edit(&mut row);
    row
}

fn set_layout(row: &mut Row) {
    row.settings.layout = Some(text("twitter"));
    row.settings.layout_spec = Some(Text(serde_json::to_vec(&twitter_spec()).unwrap()));
}

fn set_servers(row: &mut Row, names: &[&str]) {
    row.settings.servers = Some(names.iter().map(|name| text(name)).collect());
}

#[test]
fn each_number_is_valid_up_to_its_limits_and_no_further() {
    let int_max = i64::from(i32::MAX);
    type Column = fn(&mut Row) -> &mut i64;
    let columns: [(&str, Column, i64, i64); 7] = [
        (
            "table_total",
            |row| &mut row.settings.table_total,
            0,
            65_536,
        ),
        (
            "offset_value",
            |row| &mut row.settings.offset_value,
            1,
            int_max,
        ),
        ("flag", |row| &mut row.settings.flag, 0, 1),
        (
            "max_value",
            |row| &mut row.settings.max_value,
            0,
            i64::MAX - 1,
        ),
        ("max_offset", |row| &mut row.settings.max_offset, 0, int_max),
        ("cache", |row| &mut row.settings.cache, 1, int_max),
        ("node_total", |row| &mut row.settings.node_total, 1, 65_536),
    ];
    for (column, field, least, most) in columns {
        let check = |value| {
            let mut row = plain_row();
            *field(&mut row) = value;
            check_row(&row).err()
        };
        assert_eq!((check(least), check(most)), (None, None));
        for value in [least - 1, most + 1] {
            assert_eq!(
                check(value),
                Some(Invalid::OutOfRange {
                    column,
                    value,
                    least,
                    most
                })
            );
        }
    }
}

#[test]
fn settings_that_contradict_each_other_are_invalid() {
    let refused = |row: &Row, edit: Edit| check_row(&edited(row, edit)).unwrap_err();
    let plain = plain_row();
    assert_eq!(
        refused(&plain, |row| row.settings.name = text("")),
        Invalid::Empty("table_name")
    );
    assert_eq!(
        refused(&plain, |row| row.settings.routable = true),
        Invalid::RoutableWithoutShards
    );
    assert_eq!(
        refused(&plain, |row| set_servers(row, &[])),
        Invalid::Servers
    );
    assert_eq!(
        refused(&plain, |row| set_servers(row, &["a", "b", "a"])),
        Invalid::Servers
    );

    let mut timed = edited(&plain, set_layout);
    timed.settings.table_total = 4;
    assert!(check_row(&timed).unwrap().is_some());
    assert_eq!(
        refused(&timed, |row| row.settings.routable = true),
        Invalid::RoutableLayout
    );
    assert_eq!(
        refused(&timed, |row| set_servers(row, &["a"])),
        Invalid::LayoutWithServers
    );
}

#[test]
fn the_shape_of_values_freezes_at_the_first_draw() {
    let mut fresh = plain_row();
    (fresh.settings.routable, fresh.settings.table_total) = (true, 4);
    set_servers(&mut fresh, &["a", "b"]);
    let drawn = Row {
        first_value: Some(1),
        ..fresh.clone()
    };
    let changes: [(Edit, Unsafe); 5] = [
        (|row| row.settings.routable = false, Unsafe::Routable),
        (|row| row.settings.table_total = 5, Unsafe::Shards),
        (|row| row.settings.node_total = 2, Unsafe::Stripes),
        (|row| row.settings.servers = None, Unsafe::Servers),
        (|row| set_servers(row, &["c"]), Unsafe::Servers),
    ];
    for (edit, reason) in changes {
        assert_eq!(check_change(&fresh, &edited(&fresh, edit)), Ok(()));
        assert_eq!(check_change(&drawn, &edited(&drawn, edit)), Err(reason));
    }
}

#[test]
fn a_mark_only_rises_and_a_layout_is_set_once() {
    let row = Row {
        mark: 50,
        first_value: Some(1),
        ..plain_row()
    };
    let change = |row: &Row, edit: Edit| check_change(row, &edited(row, edit));
    assert_eq!(change(&row, |row| row.mark = 51), Ok(()));
    assert_eq!(
        change(&row, |row| row.mark = 49),
        Err(Unsafe::LowerMark { mark: 50, to: 49 })
    );
    assert_eq!(change(&row, |row| row.settings.table_total = 9), Ok(()));
    assert_eq!(change(&row, set_layout), Ok(()));
    let timed = edited(&row, set_layout);
    assert_eq!(
        change(&timed, |row| row.settings.layout = None),
        Err(Unsafe::Layout)
    );
}

#[test]
fn a_refill_keeps_the_stamp_and_any_other_change_replaces_it() {
    let row = plain_row();
    let keeps = |edit: Edit| edited(&row, edit).stamp() == row.stamp();
    assert!(keeps(|row| (row.mark, row.first_value) = (10_001, Some(1))));
    assert!(!keeps(|row| row.version = Some(2)));
    assert!(!keeps(|row| row.settings.flag = 1));
}
