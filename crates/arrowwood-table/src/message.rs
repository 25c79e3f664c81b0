//! Lists and counts in messages.

/// The first few items, and then "and N more" if there are others.
pub fn first_few(items: impl IntoIterator<Item = String>, most: usize) -> Vec<String> {
    let mut items = items.into_iter();
    let mut shown: Vec<_> = items.by_ref().take(most).collect();
    let others = items.count() as u64;
    shown.extend((others > 0).then(|| format!("and {} more", with_commas(others))));
    shown
}

/// A count with its thousands marked.
pub fn with_commas(count: u64) -> String {
    let mut digits = count.to_string();
    for at in (1..digits.len()).rev().skip(2).step_by(3) {
        digits.insert(at, ',');
    }
    digits
}
