//! Keeps users' text from steering a terminal.

use std::io::{self, IsTerminal, Write};

/// Whether a terminal would obey a character, or reorder the text around it, rather than show it.
pub fn steers_terminal(c: char) -> bool {
    let is_bidirectional =
        matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    is_bidirectional || c.is_control() && !matches!(c, '\n' | '\t')
}

/// `out` as it is; or if it is a terminal, a writer that spells whatever [steers](steers_terminal) one as JSON
/// does, such as `\u001b`. JSON so keeps its meaning.
pub fn escaped_for<'a>(out: impl Write + IsTerminal + Send + 'a) -> Box<dyn Write + Send + 'a> {
    if out.is_terminal() { Box::new(Escaping { out, unfinished: Vec::new() }) } else { Box::new(out) }
}

struct Escaping<W> {
    out: W,
    /// The start of a character that the last write ended inside.
    unfinished: Vec<u8>,
}

impl<W: Write> Write for Escaping<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let (all, mut shown) = ([&self.unfinished, bytes].concat(), String::new());
        self.unfinished.clear();
        for chunk in all.utf8_chunks() {
            if !self.unfinished.is_empty() {
                shown.push(char::REPLACEMENT_CHARACTER);
            }
            for c in chunk.valid().chars() {
                if steers_terminal(c) { shown += &format!("\\u{:04x}", u32::from(c)) } else { shown.push(c) }
            }
            self.unfinished = chunk.invalid().to_vec();
        }
        self.out.write_all(shown.as_bytes()).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn characters_are_escaped_wherever_a_write_ends() {
        let text = "é\u{1b}[2J\u{9b}\t\u{202e}日\r\n";
        for length in 1..text.len() {
            let mut escaping = Escaping { out: Vec::new(), unfinished: Vec::new() };
            text.as_bytes().chunks(length).for_each(|bytes| escaping.write_all(bytes).unwrap());
            assert_eq!(escaping.out, "é\\u001b[2J\\u009b\t\\u202e日\\u000d\n".as_bytes());
        }
    }
}
