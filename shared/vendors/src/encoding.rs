//! The encodings that signatures and keys travel in.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD_PAD_INDIFFERENT, URL_SAFE_NO_PAD_INDIFFERENT};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Encoding {
    Hex,
    UpperHex,
    Base64,
    Base64Url,
}

impl Encoding {
    pub fn encode(self, bytes: &[u8]) -> String {
        match self {
            Encoding::Hex => hex::encode(bytes),
            Encoding::UpperHex => hex::encode_upper(bytes),
            Encoding::Base64 => STANDARD_PAD_INDIFFERENT.encode(bytes),
            Encoding::Base64Url => URL_SAFE_NO_PAD_INDIFFERENT.encode(bytes),
        }
    }

    /// Takes hex in either case, and base64 with or without padding. Empty text gives `None`.
    pub fn decode(self, text: impl AsRef<[u8]>) -> Option<Vec<u8>> {
        let bytes = match self {
            Encoding::Hex | Encoding::UpperHex => hex::decode(text).ok(),
            Encoding::Base64 => STANDARD_PAD_INDIFFERENT.decode(text).ok(),
            Encoding::Base64Url => URL_SAFE_NO_PAD_INDIFFERENT.decode(text).ok(),
        };
        bytes.filter(|bytes| !bytes.is_empty())
    }

    pub fn name(self) -> &'static str {
        match self {
            Encoding::Hex | Encoding::UpperHex => "hex",
            Encoding::Base64 => "base64",
            Encoding::Base64Url => "base64url",
        }
    }
}
