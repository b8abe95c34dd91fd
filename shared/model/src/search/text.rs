//! What a search looks for.

use std::str::FromStr;

use super::values::normal;

/// One value, as it is compared.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SearchText(pub(super) String);

impl FromStr for SearchText {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        normal(text)
            .map(|text| Self(text.into_owned()))
            .ok_or("`search` is one whole value of 1 to 256 bytes, such as an id or an e-mail address")
    }
}
