"""The banknote recognizer: a fact source that reads a note from its image."""
