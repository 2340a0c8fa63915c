"""Facts, cells, rules and cases: the forms that every stage of kbc shares."""
