"""Rules from cases: lossless rules, rules with a precision, and their repair when the cases change."""
