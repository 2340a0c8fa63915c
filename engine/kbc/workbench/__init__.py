"""What people see of a rule base: the dialogue, the report, and tables in a notebook."""
