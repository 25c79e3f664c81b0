//! Choosing one tree and one target of a model that has several.

use std::borrow::Cow;

use arrowwood_model::Model;

use crate::Error;

/// Which part of a model to show. Either may be left out if the model has only one.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Member {
    /// The tree's position in a forest, from 0.
    pub tree: Option<usize>,
    /// The target's name.
    pub target: Option<String>,
}

impl Member {
    /// The [plain](Model::is_plain) model that it names.
    pub fn of<'a>(&self, model: &'a Model) -> Result<Cow<'a, Model>, Error> {
        let (trees, names) = (model.trees(), model.targets().iter().map(|target| &target.name));
        let tree = self.tree.or((trees == 1).then_some(0)).filter(|&tree| tree < trees);
        let tree = tree.ok_or(Error::WhichTree { trees })?;
        let target = match &self.target {
            Some(wanted) => names.clone().position(|name| name == wanted),
            None => (names.len() == 1).then_some(0),
        };
        let member = target.and_then(|target| match model.is_plain() {
            true => Some(Cow::Borrowed(model)),
            false => model.member(tree, target).map(Cow::Owned),
        });
        member.ok_or_else(|| Error::WhichTarget { targets: names.cloned().collect() })
    }
}
