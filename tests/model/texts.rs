//! Names in any encoding.

use proptest::prelude::*;

use crate::model::text::{FixedText, Text};
use crate::support::{seeded, text};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_bytes_survive_a_message(bytes: Vec<u8>, tail: String) {
        let text = Text([&bytes, "\u{10FF80}".as_bytes(), tail.as_bytes()].concat());
        prop_assert_eq!(Text::from(text.to_string().as_str()), text);
    }

    #[test]
    fn fixed_text_keeps_what_fits(bytes in prop::collection::vec(any::<u8>(), 0..20)) {
        let fixed = FixedText::<8>::new(&bytes);
        prop_assert_eq!(fixed.bytes(), &bytes[..bytes.len().min(8)]);
    }
}

#[test]
fn a_name_in_utf8_is_formatted_as_it_is() {
    assert_eq!(text("café 消息").to_string(), "café 消息");
}
