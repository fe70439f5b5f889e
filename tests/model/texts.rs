//! Names in any encoding.

use proptest::prelude::*;

use crate::model::text::{FixedText, Text};
use crate::support::{seeded, text};

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_bytes_survive_a_message_and_json(bytes: Vec<u8>) {
        let text = Text(bytes);
        prop_assert_eq!(&Text::unspell(&text.to_string()), &text);
        let json = serde_json::to_string(&text).unwrap();
        prop_assert_eq!(serde_json::from_str::<Text>(&json).unwrap(), text);
    }

    #[test]
    fn fixed_text_keeps_what_fits(bytes in prop::collection::vec(any::<u8>(), 0..20)) {
        let fixed = FixedText::<8>::new(&bytes);
        prop_assert_eq!(fixed.bytes(), &bytes[..bytes.len().min(8)]);
    }
}

#[test]
fn quotes_in_a_name_stay_text() {
    let name = text("a\"b'; --");
    assert_eq!(name.identifier(), r#""a""b'; --""#);
    assert_eq!(name.literal(), r#"'a"b''; --'"#);
}
