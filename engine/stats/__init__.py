"""Statistics, as pure functions of arrays. Scores are shares between 0 and 1; estimates of rates are percent."""
