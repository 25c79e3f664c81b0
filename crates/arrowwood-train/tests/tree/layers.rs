//! The crate's folders import each other one way only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// The text of a file, or of every file under a folder.
fn text_of(path: &Path) -> String {
    match path.is_dir() {
        true => entries(path).map(|entry| text_of(&entry)).collect(),
        false => fs::read_to_string(path).unwrap(),
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path())
}

/// The name that follows each `crate::` outside comments. It is empty for `crate::{…}`.
fn imports(text: &str) -> BTreeSet<String> {
    let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    let name = |path: &str| path.chars().take_while(|&c| c.is_alphanumeric() || c == '_').collect();
    code.flat_map(|line| line.split("crate::").skip(1)).map(name).collect()
}

#[test]
fn no_folders_import_each_other_in_a_circle() {
    let mut left: BTreeMap<_, _> = entries(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"))
        .map(|path| (path.file_stem().unwrap().to_str().unwrap().to_owned(), imports(&text_of(&path))))
        .collect();
    assert!(left["grow"].contains("search"));
    for (module, names) in &left {
        for name in names {
            assert!(
                left.contains_key(name),
                "{module} imports crate::{name}; name its folder, and not a re-export"
            );
        }
    }

    // Without a circle, some module always imports none of the others that are left.
    let is_lowest = |left: &BTreeMap<String, BTreeSet<String>>, module: &String| {
        left[module].iter().all(|name| name == module || !left.contains_key(name))
    };
    while let Some(lowest) = left.keys().find(|module| is_lowest(&left, module)).cloned() {
        left.remove(&lowest);
    }
    assert!(left.is_empty(), "these are in a circle of imports, or depend on one: {left:#?}");
}
