//! Comparing a model with the constant that its training rows suggest.

/// Losses this close, as a share, differ only by rounding.
const TIED_LOSSES: f64 = 1e-9;

/// How a model that does no better than a constant compares with it.
#[derive(Clone, Copy)]
pub(super) enum Shortfall {
    /// It has no split.
    IsConstant,
    /// It loses by Brier score and by log loss.
    Probabilities { is_more_accurate: bool },
    /// It loses by RMSE.
    Errors { has_lower_mae: bool },
}

impl Shortfall {
    /// `of` names the target, if the model has several.
    pub(super) fn note(self, of: &str) -> String {
        let (measures, exception) = match self {
            Self::IsConstant => {
                return format!("the model{of} has no split, so it does no better than a constant");
            }
            Self::Probabilities { is_more_accurate } => {
                ("Brier score or log loss", is_more_accurate.then_some(", though its accuracy is higher"))
            }
            Self::Errors { has_lower_mae } => ("RMSE", has_lower_mae.then_some(", though its MAE is lower")),
        };
        let exception = exception.unwrap_or_default();
        format!("the model{of} does no better than a constant on these rows, by {measures}{exception}")
    }
}

/// Whether a loss is less than another by more than rounding.
pub(super) fn is_lower(loss: f64, other: f64) -> bool {
    loss < other * (1.0 - TIED_LOSSES)
}
