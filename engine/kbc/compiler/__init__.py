"""From a knowledge base to a rule base, starting from the earlier one where there is one."""
