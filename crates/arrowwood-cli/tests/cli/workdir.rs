//! A folder in which to run commands.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value as Json;
use tempfile::TempDir;

/// Starts with a copy of `weather.csv`.
pub struct Workdir(TempDir);

pub fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(name)
}

impl Workdir {
    pub fn new() -> Self {
        let dir = Self(tempfile::tempdir().unwrap());
        fs::copy(testdata("weather.csv"), dir.path("weather.csv")).unwrap();
        dir
    }

    /// Also has the ID3 tree of the weather, as `model.json`.
    pub fn with_model() -> Self {
        let dir = Self::new();
        dir.run("train weather.csv --target play --algorithm id3 -o model.json");
        dir
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// The arguments are the words of `line`.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_arrowwood"));
        command.args(line.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Standard output and standard error of a command that succeeds.
    #[track_caller]
    pub fn run_noting(&self, line: &str) -> (String, String) {
        let output = self.command(line).output().unwrap();
        let [out, notes] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert!(output.status.success(), "{line}: {notes}");
        (out, notes)
    }

    /// Standard output of a command that succeeds and has nothing to note.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let (out, notes) = self.run_noting(line);
        assert_eq!(notes, "", "{line}");
        out
    }

    #[track_caller]
    pub fn json(&self, line: &str) -> Json {
        serde_json::from_str(&self.run(line)).unwrap()
    }

    /// Requires a command to fail with a message that has `part`, and to leave every file as it was.
    #[track_caller]
    pub fn refuses(&self, line: &str, status: i32, part: &str) {
        let before = self.files();
        let output = self.command(line).output().unwrap();
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(status), "{line}: {message}");
        assert!(message.starts_with("error: ") && message.contains(part), "{line}: {message}");
        assert!(output.stdout.is_empty() && self.files() == before, "{line} wrote something");
    }

    fn files(&self) -> Vec<(PathBuf, Vec<u8>)> {
        let mut paths: Vec<_> = fs::read_dir(&self.0).unwrap().map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths.into_iter().map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }
}
