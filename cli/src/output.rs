//! Everything that the commands print. Results go to standard output, and remarks to standard error.
//!
//! Use these in place of `println!`, which panics on a closed pipe and passes a sender's escape codes on.

use std::fmt::{self, Display};
use std::io::{self, IsTerminal, Write};

use anyhow::{Result, bail};
use comfy_table::{Table, presets};
use console::{Alignment, measure_text_width, pad_str};
use hookhaven_api::timeline::AttemptDetail;
use hookhaven_model::text::{escape, is_active, plain};
use jiff::Timestamp;
use serde::Serialize;

use crate::exit::wrong_call;

/// Whoever read standard output has gone, so the command stops without a message.
#[derive(Debug)]
pub struct PipeClosed;

impl Display for PipeClosed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("standard output is closed")
    }
}

impl std::error::Error for PipeClosed {}

/// A time to the second, in UTC, as `--since` reads it back.
pub fn time(at: Timestamp) -> String {
    at.strftime("%Y-%m-%d %H:%M:%SZ").to_string()
}

/// A number with the noun that fits it.
pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}

/// Prints bytes as they are.
pub fn raw(bytes: &[u8]) -> Result<()> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(bytes).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Err(PipeClosed.into()),
        written => Ok(written?),
    }
}

/// Prints one line, made [`plain`].
pub fn line(text: impl Display) -> Result<()> {
    raw(format!("{}\n", plain(&text.to_string())).as_bytes())
}

/// Prints one line to standard error, made [`plain`].
pub fn note(text: impl Display) {
    // With standard error gone, there is nowhere left to say so.
    let _ = writeln!(io::stderr(), "{}", plain(&text.to_string()));
}

/// Prints the one document of `--json`. It escapes what [`plain`] does, and reads back unchanged.
pub fn json(value: &impl Serialize) -> Result<()> {
    json_text(serde_json::to_string_pretty(value)?)
}

/// As [`json`], on one line.
pub fn json_line(value: &impl Serialize) -> Result<()> {
    json_text(serde_json::to_string(value)?)
}

fn json_text(json: String) -> Result<()> {
    let text = json + "\n";
    raw(escape(&text, |c| (c != '\n' && is_active(c)).then(|| format!("\\u{:04x}", u32::from(c)))).as_bytes())
}

/// Prints aligned columns, with each cell made [`plain`].
pub fn table<const N: usize>(headings: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(headings);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| plain(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    raw(format!("{}\n", table.trim_fmt()).as_bytes())
}

/// Prints a list as JSON or as a table. `if_empty` is the note that stands in for a table with no rows.
pub fn list<T: Serialize, const N: usize>(
    items: Vec<T>,
    as_json: bool,
    if_empty: &str,
    headings: [&str; N],
    row: impl Fn(T) -> [String; N],
) -> Result<()> {
    if as_json {
        return json(&items);
    }
    if items.is_empty() {
        note(if_empty);
        return Ok(());
    }
    table(headings, items.into_iter().map(row))
}

/// A table whose rows come in batches. A column is as wide as the widest cell so far.
pub struct GrowingTable<const N: usize> {
    headings: Option<[&'static str; N]>,
    widths: [usize; N],
}

impl<const N: usize> GrowingTable<N> {
    pub fn new(headings: [&'static str; N]) -> Self {
        Self { headings: Some(headings), widths: [0; N] }
    }

    /// Whether no row has been printed.
    pub fn is_empty(&self) -> bool {
        self.headings.is_some()
    }

    pub fn print(&mut self, rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
        let mut rows: Vec<_> = rows.into_iter().map(|row| row.map(|cell| plain(&cell))).collect();
        if let Some(headings) = self.headings.take_if(|_| !rows.is_empty()) {
            rows.insert(0, headings.map(str::to_owned));
        }
        for row in &rows {
            self.widths = std::array::from_fn(|column| self.widths[column].max(measure_text_width(&row[column])));
        }
        rows.iter().try_for_each(|row| {
            let cells = row.iter().zip(self.widths).map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
            line(cells.collect::<Vec<_>>().join("  ").trim_end())
        })
    }
}

/// How an attempt ended, in a few words.
pub fn outcome(attempt: &AttemptDetail) -> String {
    match (&attempt.error, attempt.status, attempt.duration_ms) {
        (Some(error), ..) => error.clone(),
        (None, Some(status), _) => format!("it answered {status}"),
        (None, None, Some(_)) => "ended".to_owned(),
        (None, None, None) => "still running, or its worker stopped".to_owned(),
    }
}

/// Goes on only if the user says yes. With no terminal to ask at, the call needed `--yes`.
pub fn confirm(question: impl Display) -> Result<()> {
    if !io::stdin().is_terminal() {
        return Err(wrong_call(format!("{question} Pass --yes to confirm")));
    }
    write!(io::stderr(), "{} [y/N] ", plain(&question.to_string()))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    if !matches!(answer.trim().to_ascii_lowercase().as_str(), "y" | "yes") {
        bail!("cancelled");
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::plain;

    #[test]
    fn senders_text_cannot_move_the_cursor_or_forge_a_line() {
        assert_eq!(plain("a\u{1b}[2J\r\n\u{9b}\u{202e}b"), r"a\u{1b}[2J\r\n\u{9b}\u{202e}b");
        assert_eq!(plain("Zoë \"支払い\" 😀"), "Zoë \"支払い\" 😀");
    }
}
