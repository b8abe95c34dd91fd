//! The text of a config: its TOML syntax, and which line each byte is on.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use toml::Spanned;
use toml::de::DeTable;

use super::Result;
use crate::error::{Origin, excerpt};
use crate::{ConfigError, SecretRef};

/// A line that is not TOML may hold a pasted secret, so it is shown only if it sets one of these.
const HARMLESS_KEYS: [&str; 16] = [
    "allow_ips",
    "allow_networks",
    "breaker",
    "concurrency",
    "expect",
    "ignore",
    "order",
    "rate",
    "retention",
    "retired",
    "retry",
    "sources",
    "timeout",
    "tolerance",
    "types",
    "vendor",
];

pub(super) struct Document<'a> {
    text: &'a str,
    line_ends: Vec<usize>,
    origin: RefCell<Origin>,
}

impl<'a> Document<'a> {
    pub fn new(text: &'a str, origin: Origin) -> Self {
        Self { text, line_ends: text.match_indices('\n').map(|(at, _)| at).collect(), origin: RefCell::new(origin) }
    }

    pub fn parse(&self) -> Result<Spanned<DeTable<'a>>> {
        DeTable::parse(self.text).map_err(|error| {
            let problem = format!("not valid TOML: {}", error.message());
            let Some(span) = error.span() else { return self.origin.borrow().error(None, problem) };
            let line = self.text.lines().nth(self.line(span.start) - 1).unwrap_or_default();
            let line = line.split('\r').next().unwrap_or_default();
            let fix = line.chars().find_map(pasted_character_fix).unwrap_or_default();
            match line.split_once('=').map(|(key, _)| key.trim()) {
                Some(key) if HARMLESS_KEYS.contains(&key) => {
                    self.error(span.start, format!("{}: {problem}{fix}", excerpt(line.trim())))
                }
                _ => self.error(span.start, format!("{problem}{fix}")),
            }
        })
    }

    pub fn error(&self, offset: usize, message: String) -> ConfigError {
        self.origin.borrow().error(Some(self.line(offset)), message)
    }

    /// Anchors a `file:` reference at the config's folder, and notes where each reference was written.
    pub fn place_secret(&self, key: &str, offset: usize, mut reference: SecretRef) -> SecretRef {
        let mut origin = self.origin.borrow_mut();
        if let (SecretRef::File(path), Some(folder)) = (&mut reference, origin.file.as_deref().and_then(Path::parent)) {
            *path = folder.join(&path);
        }
        origin.secret_lines.insert((key.to_owned(), reference.clone()), self.line(offset));
        reference
    }

    /// The folder that the config's paths are relative to.
    pub fn folder(&self) -> PathBuf {
        self.origin.borrow().file.as_deref().and_then(Path::parent).map(Path::to_owned).unwrap_or_default()
    }

    pub fn take_origin(&self) -> Origin {
        self.origin.take()
    }

    fn line(&self, offset: usize) -> usize {
        self.line_ends.partition_point(|&end| end < offset) + 1
    }
}

/// Text from a web page or a chat brings characters that only look like TOML's.
fn pasted_character_fix(c: char) -> Option<&'static str> {
    match c {
        '“' | '”' | '‘' | '’' => Some(". Use straight quotes (\")"),
        _ if c.is_whitespace() && !c.is_ascii() => {
            Some(". The line has a no-break or other special space: type it again")
        }
        _ => None,
    }
}
