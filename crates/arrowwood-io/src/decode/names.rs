//! Finding a column by its name, despite letter case where that leaves no doubt.

use std::sync::OnceLock;

use arrow::datatypes::Schema;
use arrowwood_table::Error;
use hashbrown::HashMap;
use unicode_normalization::UnicodeNormalization;

/// The least Jaro-Winkler similarity at which a column's name is suggested for a mistyped one.
const SIMILAR: f64 = 0.81;

#[derive(Clone)]
pub(crate) struct Names {
    names: Vec<String>,
    exact: Index,
    folded: OnceLock<Index>,
}

/// Each name's position, or `None` if several columns share it.
type Index = HashMap<String, Option<usize>>;

/// Why a name gives no column.
#[derive(Clone, Copy)]
pub(crate) enum Miss {
    Absent,
    Shared,
}

impl Names {
    pub(crate) fn new<'a>(names: impl IntoIterator<Item = &'a String>) -> Self {
        let names: Vec<_> = names.into_iter().cloned().collect();
        Self { exact: index(names.iter().cloned()), folded: OnceLock::new(), names }
    }

    pub(crate) fn of(schema: &Schema) -> Self {
        Self::new(schema.fields().iter().map(|field| field.name()))
    }

    /// Adds a name, which hides any other that is the same.
    pub(crate) fn push(&mut self, name: &str) {
        self.exact.insert(name.to_owned(), Some(self.names.len()));
        self.names.push(name.to_owned());
        self.folded.take();
    }

    pub(crate) fn len(&self) -> usize {
        self.names.len()
    }

    pub(crate) fn get(&self, position: usize) -> &str {
        &self.names[position]
    }

    pub(crate) fn find(&self, name: &str) -> Result<usize, Miss> {
        let folded =
            || self.folded.get_or_init(|| index(self.names.iter().map(|name| fold(name)))).get(&fold(name));
        self.exact.get(name).or_else(folded).ok_or(Miss::Absent)?.ok_or(Miss::Shared)
    }

    /// The positions of the fields of a struct.
    pub(crate) fn fields_of(&self, name: &str) -> impl Iterator<Item = usize> {
        let prefix = fold(name) + ".";
        (0..self.len()).filter(move |&position| fold(self.get(position)).starts_with(&prefix))
    }

    pub(crate) fn error(&self, miss: Miss, file: &str, name: &str) -> Error {
        let (file, column) = (file.to_owned(), name.to_owned());
        match miss {
            Miss::Absent => Error::UnknownColumn { file, column, nearest: self.nearest(name) },
            Miss::Shared if self.exact.contains_key(name) => Error::DuplicateColumn { file, column },
            Miss::Shared => {
                let folded = fold(name);
                let candidates =
                    self.names.iter().filter(|other| fold(other) == folded).take(3).cloned().collect();
                Error::AmbiguousColumn { file, column, candidates }
            }
        }
    }

    fn nearest(&self, name: &str) -> Option<String> {
        let name = fold(name);
        let scored = self.names.iter().rev().map(|other| (strsim::jaro_winkler(&name, &fold(other)), other));
        let (similarity, nearest) = scored.max_by(|a, b| a.0.total_cmp(&b.0))?;
        (similarity >= SIMILAR).then(|| nearest.clone())
    }
}

fn index(names: impl ExactSizeIterator<Item = String>) -> Index {
    let mut index = Index::with_capacity(names.len());
    for (position, name) in names.enumerate() {
        index.entry(name).and_modify(|shared| *shared = None).or_insert(Some(position));
    }
    index
}

/// Whether two names differ at most in letter case, spaces around them, and how accents are written.
pub fn same_name(a: &str, b: &str) -> bool {
    fold(a) == fold(b)
}

fn fold(name: &str) -> String {
    name.trim().to_lowercase().nfc().collect()
}
