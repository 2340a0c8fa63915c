"""From the syntax trees of a knowledge base to its model, with every name and value checked."""
