"""A rule base as DMN, SQL, C, Python, Markdown or a workbook: one lowering, and one file for each."""
