//! From lines to fields.
//!
//! The CSV parser is fed one line at a time, which keeps line numbers exact and keeps a stray quote in a
//! comment from swallowing the rows below it.

use csv_core::{ReadRecordResult, Reader, ReaderBuilder};

/// The separator that stands for any run of spaces and tabs.
pub(super) const BLANKS: u8 = b' ';

/// The fields of one row.
pub(super) struct Fields {
    parser: Reader,
    separator: u8,
    text: Vec<u8>,
    text_length: usize,
    ends: Vec<usize>,
    count: usize,
    /// Whether the last line ended inside quotes.
    open: bool,
}

impl Fields {
    pub fn new(separator: u8) -> Self {
        let parser = ReaderBuilder::new().delimiter(separator).build();
        Self {
            parser,
            separator,
            text: vec![0; 256],
            text_length: 0,
            ends: vec![0; 16],
            count: 0,
            open: false,
        }
    }

    /// Splits a line. False if it ends inside quotes, in which case the next line continues the row.
    pub fn feed(&mut self, line: &[u8]) -> bool {
        if !self.open {
            (self.text_length, self.count) = (0, 0);
            if line.is_empty() {
                return true;
            }
        }
        if self.separator == BLANKS {
            let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
            for (index, word) in words.enumerate() {
                if index > 0 {
                    self.consume(b" ");
                }
                self.consume(word);
            }
        } else {
            self.consume(line);
        }
        self.open =
            !self.consume(b"\n") && self.count + self.text_length + usize::from(line.contains(&b'"')) > 0;
        !self.open
    }

    /// Whether the input completed a row.
    fn consume(&mut self, mut input: &[u8]) -> bool {
        // The parser takes empty input for the end of the file.
        while !input.is_empty() {
            let (result, read, written, ended) = self.parser.read_record(
                input,
                &mut self.text[self.text_length..],
                &mut self.ends[self.count..],
            );
            input = &input[read..];
            self.text_length += written;
            self.count += ended;
            match result {
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull => self.ends.resize(2 * self.ends.len(), 0),
                ReadRecordResult::Record => return true,
                ReadRecordResult::InputEmpty | ReadRecordResult::End => break,
            }
        }
        false
    }

    /// Forgets a row whose quotes never closed.
    pub fn abandon(&mut self) {
        self.parser.reset();
        self.open = false;
    }

    pub fn count(&self) -> usize {
        self.count
    }

    pub fn byte_count(&self) -> usize {
        self.text_length + self.count
    }

    /// A field without the blanks around it, or the quotes that a blank before them hid from the parser.
    pub fn get(&self, column: usize) -> &[u8] {
        let start = if column == 0 { 0 } else { self.ends[column - 1] };
        match self.text[start..self.ends[column]].trim_ascii() {
            [b'"', inner @ .., b'"'] | [b'\'', inner @ .., b'\''] => inner.trim_ascii(),
            field => field,
        }
    }

    pub fn iter(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.count).map(|column| self.get(column))
    }

    /// The fields as text. Between blanks, a unit in brackets is rejoined to the heading before it.
    pub fn texts(&self) -> Vec<String> {
        let mut texts: Vec<String> = Vec::new();
        for field in self.iter().map(String::from_utf8_lossy) {
            let continues = |last: &str| {
                let unclosed = last.matches(['(', '[']).count() > last.matches([')', ']']).count();
                unclosed || (field.starts_with(['(', '[']) && !last.ends_with([')', ']']))
            };
            match texts.last_mut() {
                Some(last) if self.separator == BLANKS && last.len() < 100 && continues(last) => {
                    *last = format!("{last} {field}");
                }
                _ => texts.push(field.trim().into()),
            }
        }
        texts
    }
}
