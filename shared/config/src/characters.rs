//! Which characters a name may have.

/// Whether the text has only ASCII letters, digits and these marks. Empty text does.
pub(crate) fn is_made_of(text: &str, marks: &str) -> bool {
    text.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
}
