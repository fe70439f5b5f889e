//! The latest errors of refills, kept for the backends that waited for them.

use crate::model::text::{FixedText, Text};
use crate::pg::report::{Report, SqlState};

const KEPT: usize = 64;

#[derive(Clone, Copy)]
#[repr(C)]
struct Note {
    code: SqlState,
    message: FixedText<512>,
    detail: FixedText<2048>,
    hint: FixedText<256>,
    file: FixedText<48>,
    line: u32,
}

impl Note {
    fn new(report: &Report) -> Self {
        Self {
            code: report.code,
            message: FixedText::new(&Text::from(report.message.as_str()).0),
            detail: FixedText::new(&Text::from(report.detail.as_str()).0),
            hint: FixedText::new(&Text::from(report.hint.as_str()).0),
            file: FixedText::new(report.file.as_bytes()),
            line: report.line,
        }
    }
}

/// All zeroes is none.
#[repr(C)]
pub struct Notes {
    written: u64,
    notes: [Note; KEPT],
}

impl Notes {
    /// Returns the note's number.
    pub fn keep(&mut self, report: &Report) -> u64 {
        self.written += 1;
        self.notes[self.written as usize % KEPT] = Note::new(report);
        self.written
    }

    /// `None` once later notes have taken its place.
    pub fn read(&self, number: u64) -> Option<Report> {
        let note = &self.notes[number as usize % KEPT];
        let spell = |bytes| Text::from(bytes).to_string();
        (self.written - number < KEPT as u64).then(|| Report {
            code: note.code,
            message: spell(note.message.bytes()),
            detail: spell(note.detail.bytes()),
            hint: spell(note.hint.bytes()),
            file: spell(note.file.bytes()),
            line: note.line,
        })
    }
}
