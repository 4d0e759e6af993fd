//! The numbered lines of a text, however they end.

use std::collections::VecDeque;
use std::io::{BufRead, BufReader, Read};

use encoding_rs_io::{DecodeReaderBytes, DecodeReaderBytesBuilder};

use crate::error::Fault;

/// The longest row, in bytes.
pub(super) const LONGEST: usize = 1 << 20;
/// The header must lie within this many lines of the start.
const PREVIEW_LINES: usize = 1000;

pub(super) struct Lines<'a> {
    source: BufReader<DecodeReaderBytes<&'a mut dyn Read, Vec<u8>>>,
    previewed: VecDeque<Vec<u8>>,
    after_return: bool,
    /// The number of the line returned last.
    pub number: u32,
}

impl<'a> Lines<'a> {
    pub fn new(source: &'a mut dyn Read) -> Self {
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
        let source = BufReader::with_capacity(1 << 16, decoded);
        Self { source, previewed: VecDeque::new(), after_return: false, number: 0 }
    }

    /// The first lines, which [`next`](Self::next) then returns again.
    pub fn preview(&mut self) -> Result<&[Vec<u8>], Fault> {
        let (mut head, mut line) = (VecDeque::new(), Vec::new());
        while head.len() < PREVIEW_LINES && self.next(&mut line)? {
            if line.contains(&0) {
                return Err(Fault::whole(
                    "this is not a text table, but perhaps a workbook or an archive; save it as CSV in UTF-8",
                ));
            }
            head.push_back(line.clone());
        }
        (self.previewed, self.number) = (head, 0);
        Ok(self.previewed.make_contiguous())
    }

    /// Puts the next line, without its ending, into `line`. False at the end of the text.
    pub fn next(&mut self, line: &mut Vec<u8>) -> Result<bool, Fault> {
        self.number =
            self.number.checked_add(1).ok_or_else(|| Fault::whole("the file has too many lines"))?;
        if let Some(previewed) = self.previewed.pop_front() {
            *line = previewed;
            return Ok(true);
        }
        line.clear();
        loop {
            let buffer = self.source.fill_buf();
            let buffer =
                buffer.map_err(|cause| Fault::whole(format!("cannot be read: {cause}; check the path")))?;
            if buffer.is_empty() {
                return Ok(!line.is_empty());
            }
            let start = usize::from(std::mem::take(&mut self.after_return) && buffer[0] == b'\n');
            let ending = memchr::memchr2(b'\n', b'\r', &buffer[start..]).map(|found| start + found);
            line.extend_from_slice(&buffer[start..ending.unwrap_or(buffer.len())]);
            self.after_return = ending.is_some_and(|ending| buffer[ending] == b'\r');
            let used = ending.map_or(buffer.len(), |ending| ending + 1);
            self.source.consume(used);
            if line.len() > LONGEST {
                let message =
                    "the line is longer than the limit of 1 MiB; give a text table with one point per line";
                return Err(Fault::on_line(self.number, message));
            }
            if ending.is_some() {
                return Ok(true);
            }
        }
    }
}

/// The text of a comment line. Spreadsheet errors such as `#N/A` are data, not comments.
pub(super) fn comment(line: &[u8]) -> Option<&[u8]> {
    const ERRORS: [&[u8]; 8] =
        [b"#N/A", b"#NA", b"#NV", b"#DIV/0!", b"#VALUE!", b"#REF!", b"#NUM!", b"#NULL!"];
    let line = line.trim_ascii_start();
    if !matches!(line, [b'#' | b'%', ..] | [b'/', b'/', ..]) {
        return None;
    }
    let first_word = line.split(|byte| b",;|\t ".contains(byte)).next()?;
    let marks = line.iter().take_while(|&&byte| byte == line[0]).count();
    (!ERRORS.iter().any(|error| error.eq_ignore_ascii_case(first_word))).then(|| &line[marks..])
}
