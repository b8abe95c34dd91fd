//! Finds the numbers in JSON that JavaScript's own would round.

use std::collections::BTreeSet;

use bigdecimal::BigDecimal;

const LARGEST_SAFE_INTEGER: u64 = (1 << 53) - 1;
/// Any decimal with this many digits is a double that prints as the same decimal.
const SAFE_DIGITS: usize = 15;
/// No double needs more characters than this, so a longer number is not parsed to find out.
const LONGEST_DOUBLE: usize = 40;

/// Each such number of a valid JSON text, as it is written.
pub(crate) fn inexact(json: &str) -> BTreeSet<&str> {
    let (bytes, mut at, mut found) = (json.as_bytes(), 0, BTreeSet::new());
    while let Some(&byte) = bytes.get(at) {
        let start = at;
        at += 1;
        if byte == b'"' {
            while let Some(&inside) = bytes.get(at).filter(|&&inside| inside != b'"') {
                at += if inside == b'\\' { 2 } else { 1 };
            }
            at += 1;
        } else if matches!(byte, b'-' | b'0'..=b'9') {
            let is_in_number = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'.' | b'e' | b'E' | b'+' | b'-');
            at += bytes[at..].iter().take_while(is_in_number).count();
            let number = &json[start..at];
            if !is_exact(number) {
                found.insert(number);
            }
        }
    }
    found
}

fn is_exact(number: &str) -> bool {
    if number.len() <= SAFE_DIGITS && !number.contains(['e', 'E']) {
        return true;
    }
    if !number.contains(['.', 'e', 'E']) {
        return number.parse::<i64>().is_ok_and(|whole| whole.unsigned_abs() <= LARGEST_SAFE_INTEGER);
    }
    let printed_back = || format!("{:e}", number.parse::<f64>().ok()?).parse::<BigDecimal>().ok();
    let is_same = |back: BigDecimal| number.parse().is_ok_and(|written: BigDecimal| written.cmp(&back).is_eq());
    number.len() <= LONGEST_DOUBLE && printed_back().is_some_and(is_same)
}
