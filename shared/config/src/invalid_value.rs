//! A single value that cannot be read.

/// Why some text is not a duration, days, hours or a reference to a secret. It never repeats the text.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidValue(pub(crate) &'static str);
