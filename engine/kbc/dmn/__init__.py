"""DMN decision tables as a knowledge base, and the FEEL that import and export share."""
